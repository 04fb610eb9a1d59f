import type { RpcClient, RpcTraits } from "../../core/rpc-client";
import type { Page, SlideDialogRequests } from "../../core/slides/slide-image";
import type { TraitStore } from "../../core/trait-store";

export const SKILL_KINDS = ["interest", "knowledge"] as const;
export type SkillKind = (typeof SKILL_KINDS)[number];
export const SCORE_COMPONENTS = ["interest", "novelty", "popularity"] as const;
export type Balance = Record<(typeof SCORE_COMPONENTS)[number], number>;
export type Edits = Record<string, Partial<Record<SkillKind, number>>>;

export interface Traits extends RpcTraits {
  /** Null stands for a new learner. */
  student: string | null;
  /** The number of the student's events that have happened; null is the present. */
  moment: number | null;
  /** If not empty, the only students in the menu. */
  selected: string[];
  /** By index in `_students`, or -1 for a new learner. */
  _edits_by_index: Record<number, Edits>;
  balance: Balance;
  _students: string[];
  _default_balance: Balance;
}

export interface SkillScale {
  low: number;
  high: number;
  /** The prior belief, for a topic that the learner has not seen. */
  mean: number;
  sd: number;
}

export interface CourseResponse {
  names: string[];
  scales: Record<SkillKind, SkillScale>;
  /** Float32, topics × kinds × 3: the class's quartiles, or NaN if too few have seen the topic. */
  quartiles: DataView;
}

export interface HistoryResponse {
  /** Material, page (null for a whole material), and whether the student engaged. */
  events: [string, number | null, boolean][];
  /** Float32 rows in event order: event index, topic, then the mean and sd of each kind. */
  history: DataView;
  /** Uint32: the number of unread pages for each topic. */
  unread: DataView;
}

/** Each `Balance` field is that component's share of the score. */
export interface Suggestion extends Page, Balance {
  reasons: string[];
  topics: string[];
  /** Whether the whole material is suggested, in which case `page` is its first slide. */
  is_whole: boolean;
}

/** `student` is an index in `_students`, or -1 for a new learner. */
export interface Requests extends SlideDialogRequests {
  course(): CourseResponse;
  history(student: number): HistoryResponse;
  suggestions(student: number, edits: Edits, balance: Balance): { pages: Suggestion[] };
}

export type Store = TraitStore<Traits>;
export type Client = RpcClient<Requests>;
