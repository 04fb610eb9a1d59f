import type { RpcClient, RpcTraits } from "../../core/rpc-client";
import type { Box } from "../../core/slides/course-navigator";
import type { SlideImage } from "../../core/slides/slide-image";
import type { Tooltip } from "../../core/tooltip";
import type { TraitStore } from "../../core/trait-store";

/** A half-open range: the first index, and the index after the last. */
export type IndexRange = [number, number];

export interface Traits extends RpcTraits {
  section: string;
  mode: "share" | "contrast" | "weight" | "students";
  sort: "score" | "pattern" | "amount" | "student";
  view: "slides" | "text";
  selected: string[];
  /** In code points, as in Python. */
  span: IndexRange | null;
  _students: string[];
  _sections: string[];
  _has_scores: boolean;
}

export interface SectionResponse {
  text: string;
  /** Each word's start and end, in code points. */
  words: DataView;
  /** Each row's index in `_students`. */
  students: DataView;
  scores: DataView;
  /** A row, a first word and the word after the last, for each contiguous highlight. */
  runs: DataView;
  slides: { page: number; aspect: number; start: number }[];
}

export interface WeightsResponse {
  weights: DataView;
  beats_chance: boolean;
}

export interface Requests {
  section(name: string): SectionResponse;
  row_order(section: string): { rows: DataView };
  weights(section: string): WeightsResponse;
  slide(section: string, page: number): SlideImage & { boxes: [word: number, box: Box][] };
}

export type Store = TraitStore<Traits>;
export type Client = RpcClient<Requests>;

export interface Context {
  traits: Store;
  rpc: Client;
  tooltip: Tooltip;
}

/** An element to shade. It covers one word, or the gap from `word` to `nextWord`. */
export interface Segment {
  element: HTMLElement;
  word: number;
  nextWord: number;
}

/** A paragraph or a slide. Its segments are created when it comes near the viewport. */
export interface Block {
  words: IndexRange;
  className: string;
  /** A CSS length that applies until the block is rendered. */
  estimatedHeight: string;
  plainText: string;
  /** Render into `container`, and call `onRendered` whenever the segments change. */
  render(container: HTMLElement, onRendered: (segments: Segment[]) => void): void;
}
