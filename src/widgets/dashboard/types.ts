import type { AnyModel, Host } from "@anywidget/types";
import type { EmptyResponse, RpcClient, RpcTraits } from "../../core/rpc-client";
import type { TraitStore } from "../../core/trait-store";

export type TabName =
  "slides" | "reading" | "students" | "highlights" | "risk" | "jumps" | "learner";

export interface Tab {
  name: TabName | "setup";
  label: string;
  /** A description of the data that the tab needs and the course lacks, or null. */
  missing: string | null;
}

export interface Traits extends RpcTraits {
  tab: Tab["name"];
  selection: string[];
  student: string | null;
  topic: string | null;
  material: string | null;
  page: number | null;
  _tabs: Tab[];
  /** The names of the students in the tabs that have been built, by id. */
  _student_names: Record<string, string>;
  _is_simulated: boolean;
  /** Increases whenever the course is read again, which replaces every tab's widget. */
  _revision: number;
  /** The step that the kernel is computing. */
  _progress_message: string;
}

export interface DashboardRequests {
  /** Return a slide image that needs no analysis. */
  preview(): { image: DataView; mime: string };
  open(name: Tab["name"]): { reference: string; notes: string[] } | { missing: string };
  /** Add a column for `topic` to the map. */
  add_topic_column(topic: string): EmptyResponse;
  /** Read the course again if any of its files has changed. */
  refresh(): EmptyResponse;
}

export type Store = TraitStore<Traits>;

/** The dependencies of the dashboard's components. */
export interface Context {
  traits: Store;
  rpc: RpcClient<DashboardRequests>;
  host: Host;
}

/** The linked traits of the tabs' widgets. Each widget has a subset. */
export interface ChildTraits extends RpcTraits {
  selected: string[];
  /** The map's selection mask: one byte for each of `_students`. */
  selection: DataView;
  student: string | null;
  moment: number | null;
  topic: string | null;
  colour: string | null;
  material: string;
  section: string;
  span: [number, number] | null;
  page: number | null;
  _students: string[];
  _decks: { material: string; pages: number[] }[];
  _materials: [string, string][];
  _sections: string[];
  _columns: [string, string][];
  _summary: { students: { student: string }[] };
}
export type ChildStore = TraitStore<ChildTraits>;
export type ChildModel = AnyModel<ChildTraits>;
