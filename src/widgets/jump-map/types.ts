import type { RpcTraits } from "../../core/rpc-client";
import type { Page, ThumbnailLoader, ThumbnailRequests } from "../../core/slides/slide-image";
import type { Tooltip } from "../../core/tooltip";
import type { TraitStore } from "../../core/trait-store";

export interface Traits extends RpcTraits {
  material: string;
  page: number | null;
  direction: "back" | "forward" | "both";
  min_distance: number;
  student_type: string | null;
  selected: string[];
  _students: string[];
  /** The type of each of `_students`. */
  _types: (string | null)[];
  /** Each material's id and display name. */
  _materials: [string, string][];
}

export interface JumpsResponse {
  pages: Page[];
  /** Uint32 triples, sorted by student: an index in `_students`, then two indices in `pages`. */
  jumps: DataView;
}

export interface Requests extends ThumbnailRequests {
  jumps(material: string): JumpsResponse;
}

export type Store = TraitStore<Traits>;

/** The dependencies of the map's components. */
export interface Context {
  traits: Store;
  thumbnails: ThumbnailLoader;
  tooltip: Tooltip;
  /** Preview the jumps from a hovered page. Null ends the preview. */
  hoverPage(page: Page | null): void;
  /** Select `page`, or deselect it if it is selected. */
  togglePage(page: Page): void;
}
