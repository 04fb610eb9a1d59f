import type { RpcClient, RpcTraits } from "../../core/rpc-client";
import type { TraitStore } from "../../core/trait-store";

export type Vector = [number, number, number];
export type Point2D = [x: number, y: number];

export interface Traits extends RpcTraits {
  projection: "latent" | "pca" | "umap";
  axes: number[];
  marks: "points" | "clouds";
  colour: string | null;
  arrows: boolean;
  score_range: [number, number] | [string, string] | null;
  /** One byte per student: 1 if selected. */
  selection: DataView;
  _students: string[];
  _dimensions: string[];
  _columns: [name: string, kind: "result" | "feature" | "extra"][];
  /** The column that `score_range` filters. */
  _outcome_column: string | null;
  _differences: Difference[];
}

/** The selection compared with the class in one column. `rank` and `chance` are from 0 to 1. */
export interface Difference {
  name: string;
  group: string;
  everyone: string;
  rank: number;
  chance: number;
}

export interface Axis {
  name: string;
  low: number;
  high: number;
}

export interface Arrow {
  name: string;
  direction: Vector;
  strength: number;
}

interface ColorScale {
  name: string;
  /** Positions on the color ramp, from 0 to 1, with their labels. */
  ticks: [position: number, label: string][];
  ranked: boolean;
  /** The letter grades that the values index, worst first; empty for a numeric column. */
  letters: string[];
}

type LayoutResponse = {
  axes: Axis[];
  arrows: Arrow[];
  points: DataView;
  deviations: DataView | null;
};

export interface Requests {
  layout(projection: string, ...axes: number[]): LayoutResponse;
  column(name: string): ColorScale & { values: DataView; levels: DataView };
  extreme_features(): { names: string[]; features: DataView; values: DataView; ranks: DataView };
}

export type Store = TraitStore<Traits>;
export type Client = RpcClient<Requests>;

/** The students' positions in a cube from -1 to 1, as three coordinates each. */
export interface Layout {
  axes: Axis[];
  arrows: Arrow[];
  points: Float32Array;
  samples: Float32Array | null;
}

export interface Column extends ColorScale {
  values: Float32Array;
  levels: Uint8Array;
}

/** The color level of a student with no value. Lower levels are positions on the ramp. */
export const MISSING_LEVEL = 255;
export const SAMPLE_COUNT = 25;

/** A student's visibility: outside the score range, outside the selection, or fully visible. */
export const HIDDEN = 0;
export const FADED = 1;
export const VISIBLE = 2;

/** The data of one frame. */
export interface Scene {
  layout: Layout;
  color: Column | null;
  levels: Uint8Array;
  visibility: Uint8Array;
  showsClouds: boolean;
  /** Describes the visible students in an exported image, which has no sidebar. */
  caption: string;
  arrows: Arrow[];
}
