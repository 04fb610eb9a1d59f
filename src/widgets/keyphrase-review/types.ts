import type { RpcClient } from "../../core/rpc-client";
import type { Box, CourseNavigator, CourseTraits } from "../../core/slides/course-navigator";
import type { SlideImage, ThumbnailRequests } from "../../core/slides/slide-image";
import type { TraitStore } from "../../core/trait-store";
import type { SaveQueue } from "./save-queue";

export type Action = "accept" | "reject" | "rename" | "merge" | "add" | "pick" | "pass";

/** A saved decision. */
export type Decision = [term: string, action: Action, to: string | null, everywhere: boolean];

export interface IssueList {
  count: number;
  first: string[];
}

export interface Traits extends CourseTraits {
  /** `picks` is the maximum number of picks in a blind review, and otherwise null. */
  _setup: { reviewer: string; file: string; picks: number | null };
  /** This reviewer's saved work. Slides are identified by their row in the course. */
  _progress: {
    marks: Record<number, Decision[]>;
    reviewed: number[];
    unplaced: IssueList;
    damaged: IssueList;
  };
}

export interface Term {
  name: string;
  boxes: Box[];
}

export interface SlideResponse extends SlideImage {
  terms: Term[];
}

/** The change that one key press saves. */
export interface Change {
  row: number;
  action: Action | "finish" | "undo";
  term?: string;
  to?: string;
  everywhere?: boolean;
}

export interface SaveResponse {
  /** The slide of the undone step. `row` is null if the slide is not in the course. */
  undone: { material: string; page: number; row: number | null } | null;
}

export interface Requests extends ThumbnailRequests {
  slide(material: string, page: number): SlideResponse;
  term(material: string, page: number, name: string): Term;
  save(token: string, change: Change): SaveResponse;
}

export type Store = TraitStore<Traits>;
export type Client = RpcClient<Requests>;

/** The dependencies of the review's components. */
export interface Context {
  root: HTMLElement;
  traits: Store;
  rpc: Client;
  course: CourseNavigator;
  saveQueue: SaveQueue;
}
