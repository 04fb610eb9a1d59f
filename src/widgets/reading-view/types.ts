import type { KeyBindings } from "../../core/keyboard";
import type { RpcClient, RpcTraits } from "../../core/rpc-client";
import type { Page, ThumbnailLoader, ThumbnailRequests } from "../../core/slides/slide-image";
import type { SelectionTraits } from "../../core/student-selection";
import type { Tooltip } from "../../core/tooltip";
import type { TraitStore } from "../../core/trait-store";

export const PERIODS = ["all", "before", "in", "after"] as const;

export const NO_PAGES_MESSAGE =
  "This view needs pages, and this log records only which materials were opened. " +
  "See Materials or Weeks.";

export type HeatmapView = "materials" | "weeks" | "pages";

export interface Grades {
  /** For each student, the grade as it was written, or null. */
  labels: (string | null)[];
  /** For each student, the grade from 0 to 1, or null. */
  bar_lengths: (number | null)[];
}

export interface Traits extends RpcTraits, SelectionTraits {
  view: HeatmapView | "lecture";
  material: string;
  period: (typeof PERIODS)[number];
  order: "time" | "reach" | "grade" | "student";
  student: string | null;
  lecture: string | null;
  minute: number;
  /** Each material's id and display name. */
  _materials: [string, string][];
  /** The ids of the materials whose pages are logged. */
  _paged_materials: string[];
  _student_names: Record<string, string>;
  _lectures: [string, string][];
  /** Whether the lectures come from a timetable, rather than from peaks of activity. */
  _has_lectures: boolean;
  _grades: Grades | null;
}

export interface PagesResponse {
  pages: Page[];
  /** The length of the material. A logged page beyond it is drawn, but not counted as read. */
  page_count: number;
  /** Uint32 indices of the pages read, in an array of periods × students × pages. */
  cells: DataView;
  /** Float32, one per index; 0 for a page that was on screen with no measured time. */
  seconds: DataView;
}

export interface CountsResponse {
  /** Uint32 indices of the nonzero counts, in an array of periods × students × columns. */
  cells: DataView;
  /** Float32, one per index. */
  counts: DataView;
}

export interface MaterialsResponse extends CountsResponse {
  /** The id of each column. */
  materials: string[];
  /** The number of opened materials that have no column. */
  omitted_count: number;
}

export interface WeeksResponse extends CountsResponse {
  /** The number of each column's week; 0 is the time before week 1. */
  weeks: number[];
  /** The first day of each column's week. */
  starts: string[];
}

export interface MinutesResponse {
  pages: Page[];
  /** The time of day at which each minute begins. */
  clock: string[];
  /** Int32, minutes × students: an index in `pages`, `ELSEWHERE` or `AWAY`. */
  page_indexes: DataView;
}

export const AWAY = -1;
export const ELSEWHERE = -2;

export interface Requests extends ThumbnailRequests {
  pages(material: string): PagesResponse;
  materials(): MaterialsResponse;
  weeks(): WeeksResponse;
  minutes(lecture: string): MinutesResponse;
}

export type Store = TraitStore<Traits>;
export type Client = RpcClient<Requests>;

/** The dependencies of the view's components. */
export interface Context {
  traits: Store;
  rpc: Client;
  thumbnails: ThumbnailLoader;
  tooltip: Tooltip;
}

/** The heatmap, or the view of a lecture. */
export interface Pane {
  controls: HTMLElement[];
  element: HTMLElement;
  keys: KeyBindings;
}
