import type { RpcClient } from "../../core/rpc-client";
import type { Box, CourseNavigator, CourseTraits } from "../../core/slides/course-navigator";
import type { SlideImage, ThumbnailLoader, ThumbnailRequests } from "../../core/slides/slide-image";
import type { SelectionTraits } from "../../core/student-selection";
import type { Tooltip } from "../../core/tooltip";
import type { TraitStore } from "../../core/trait-store";
import type { ReadingMetrics } from "./reading-metrics";

export interface Traits extends CourseTraits, SelectionTraits {
  topic: string | null;
  balance: number;
  view: "slide" | "overview";
  /** The name and description of each score component. */
  _score_parts: [string, string][];
  /** The balance at which the components were computed, or null if the method has none. */
  _default_balance: number | null;
  _has_logs: boolean;
}

export interface RankedTopic {
  name: string;
  parts: number[];
}

export interface SlideResponse extends SlideImage {
  ranked: RankedTopic[];
  /** The boxes of each topic's mentions on the slide. */
  topic_boxes: { name: string; boxes: Box[] }[];
  /** Words with the attention that they receive, from 0 to 1. */
  attention_boxes: { box: Box; intensity: number }[];
  /** For a transcript's page, the row in the course of the slide that matches it. */
  matching_slide: number | null;
}

/** Slides by their row in the course, in descending order of score. */
export interface HitsResponse {
  rows: number[];
  scores: number[];
}

export interface ReadingResponse {
  /** Float32 rows of seconds, readers, markers and memos, each with a value for every slide. */
  metrics: DataView;
  students: number;
  /** The decks that occur in the logs. */
  logged: string[];
  /** The logged decks whose events have pages. */
  paged: string[];
  /** Whether the logs record any marker or memo. */
  has_marks: boolean;
}

export interface Suggestion {
  page: number;
  reason: string;
}

export interface Requests extends ThumbnailRequests {
  slide(material: string, page: number): SlideResponse;
  topic(name: string): HitsResponse;
  search(question: string): HitsResponse;
  reading(): ReadingResponse;
  /** Float32 rows: an index in `_students`, a slide's row, and the four reading metrics. */
  student_metrics(): { rows: DataView };
  suggestions(material: string, page: number): { pages: Suggestion[] };
  topic_names(): { names: string[] };
  /** For each topic, a byte for each slide. */
  overview(): { names: string[]; cells: DataView };
}

export type Store = TraitStore<Traits>;
export type Client = RpcClient<Requests>;

/** The dependencies of the explorer's components. */
export interface Context {
  traits: Store;
  rpc: Client;
  course: CourseNavigator;
  thumbnails: ThumbnailLoader;
  tooltip: Tooltip;
  /** Null without logs. It loads in the background, so that it does not delay the first slide. */
  metrics: Promise<ReadingMetrics> | null;
}
