import type { RpcClient, RpcTraits } from "../../core/rpc-client";
import type { SlideDialogRequests } from "../../core/slides/slide-image";
import type { TraitStore } from "../../core/trait-store";

export interface Student {
  student: string;
  risk: number;
  /** Whether the student's grade is at risk; null if they have no grade. */
  at_risk: boolean | null;
  /** Whether the account is in the log but in neither the gradebook nor the roster. */
  unlisted: boolean;
  /** Whether the student has no event before the cut-off. */
  inactive: boolean;
}

export interface Traits extends RpcTraits {
  student: string | null;
  /** If not empty, the only students to list. */
  selected: string[];
  _summary: {
    verdict: string;
    notes: string[];
    /** The share of the graded students who are at risk. */
    share: number;
    /** Highest risk first, and empty unless the model beats chance. */
    students: Student[];
  };
}

export interface FeatureContribution {
  kind: "topic" | "activity";
  feature: string;
  /** In log-odds. */
  contribution: number;
  standing: string;
}

export interface PlanStep {
  topic: string | null;
  material: string;
  /** Null for a material with no deck, whose name is then `title`. */
  page: number | null;
  title: string;
  /** Null for a material whose pages are not logged. */
  seconds: number | null;
  typical_seconds: number | null;
  why: string;
}

export interface StudentResponse {
  parts: FeatureContribution[];
  /** The total of the features whose contributions are too small to list. */
  remainder: { count: number; contribution: number };
  /** Null with neither slides nor openings of whole materials. */
  plan: PlanStep[] | null;
}

export interface RiskRequests extends SlideDialogRequests {
  student(student: string): StudentResponse;
}

export type Store = TraitStore<Traits>;
export type Client = RpcClient<RiskRequests>;
