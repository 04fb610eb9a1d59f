import type { EmptyResponse, RpcClient } from "../../core/rpc-client";
import type { Page, ThumbnailRequests } from "../../core/slides/slide-image";

export type Mapping = Record<string, string>;
export type Value = string | string[] | Mapping;

/** One key of a mapping: a logged material, or a column of the log. */
export interface MappingRow {
  key: string;
  detail: string;
  /** The value that applies while the mapping has none for this key. */
  inferred: string | null;
  /** Likely values, the best first. */
  suggestions: string[];
}

interface FieldOf<Control extends string, V extends Value> {
  control: Control;
  value: V;
  /** The key in lector.toml. */
  name: string;
  label: string;
  description: string;
  /** What applies while the value is empty. */
  placeholder: string;
  options: string[];
  /** Values that are offered as buttons. */
  suggestions: string[];
  /** The effect of the saved value, in words. */
  status: string;
  /** The question that this setting must answer, or why its value cannot be used. */
  error: string;
  /** Whether an argument of `read_course` overrides the setting. */
  locked: boolean;
}

export type TextField = FieldOf<"text" | "select", string>;
export type ListField = FieldOf<"list", string[]> & {
  /** The text that displays a value, such as a student's name for an id. */
  labels?: Record<string, string>;
};
export type MappingField = FieldOf<"mapping", Mapping> & {
  rows: MappingRow[];
  /** The first slide of each option, if the options are decks. */
  covers: Page[];
  /** A few values of each option, if the options are a table's columns. */
  samples?: Record<string, string[]>;
};
export type Field = TextField | ListField | MappingField;

export interface SetupResponse {
  /** The outcome of the last save, or where settings are kept. */
  message: string;
  groups: { heading: string; collapsed: boolean; fields: Field[] }[];
  summary: [heading: string, rows: [name: string, text: string][]][];
}

export interface Requests extends ThumbnailRequests {
  describe(): SetupResponse;
  save(changes: Record<string, Value>): EmptyResponse;
  reload(): EmptyResponse;
}

export type Client = RpcClient<Requests>;
