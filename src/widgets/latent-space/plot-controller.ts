import { WAITING_MESSAGE } from "../../core/async-view";
import { h } from "../../core/dom";
import { formatCount } from "../../core/format";
import { LatestRequest } from "../../core/latest-request";
import { chooseArrows } from "./annotations";
import { loadColumn, loadLayout } from "./data";
import type { Plot } from "./plot";
import { getScoreLimits } from "./score-filter";
import type { StudentSelection } from "./selection";
import { type Client, type Column, FADED, HIDDEN, type Layout, type Store, VISIBLE } from "./types";

const DEFAULT_COLOR_LEVEL = 100;
const UMAP_MESSAGE = "Computing UMAP… Its first run on a computer can take a few minutes.";

/** The parts of the scene that are requested from the kernel. */
type Parts = { layout: Layout | null; color: Column | null };

/** Synchronizes the plot's scene with the traits, and shows a notice while data is loading. */
export class PlotController {
  readonly notice = h("div", "lector-notice", { role: "status", hidden: true });
  readonly countLabel = h("div", "lector-note lector-student-count");
  private readonly parts: Parts = { layout: null, color: null };
  private readonly notices = new Map<string, string>();
  private readonly latest = { layout: new LatestRequest(), color: new LatestRequest() };

  constructor(
    private readonly traits: Store,
    rpc: Client,
    private readonly plot: Plot,
    private readonly selection: StudentSelection,
    private readonly result: Column | null,
  ) {
    traits.watch(["projection", "axes"], () => {
      const projection = traits.get("projection");
      const message = projection === "umap" ? UMAP_MESSAGE : "Placing the students…";
      this.loadPart("layout", loadLayout(rpc, projection, traits.get("axes")), message);
    });
    traits.watch(["colour"], () => {
      const name = traits.get("colour");
      const column = name === null ? Promise.resolve(null) : loadColumn(rpc, name);
      this.loadPart("color", column, WAITING_MESSAGE);
    });
    traits.watch(["marks", "arrows", "score_range", "selection"], () => this.updateScene());
  }

  /** Show `message` until `response` replaces a part of the scene, unless it is superseded. */
  private loadPart<K extends keyof Parts>(part: K, response: Promise<Parts[K]>, message: string) {
    this.setNotice(part, message);
    void this.latest[part].run(response, (result) => {
      if (result instanceof Error) return this.setNotice(part, result.message);
      this.parts[part] = result;
      this.setNotice(part, "");
      this.updateScene();
    });
  }

  private setNotice(part: string, text: string): void {
    this.notices.set(part, text);
    this.notice.textContent = [...this.notices.values()].find(Boolean) ?? "";
    this.notice.hidden = !this.notice.textContent;
  }

  private updateScene(): void {
    const { traits, result } = this;
    const { layout, color } = this.parts;
    if (!layout) return;
    const { mask } = this.selection;
    const unselectedVisibility = mask.includes(1) ? FADED : VISIBLE;
    const [low, high = 0] = (result && getScoreLimits(traits, result)) ?? [];
    const visibility = mask.map((isSelected, student) => {
      const value = result?.values[student] ?? Number.NaN;
      if (low !== undefined && !(value >= low && value <= high)) return HIDDEN;
      return isSelected ? VISIBLE : unselectedVisibility;
    });
    const visibleCount = visibility.reduce((sum, value) => sum + Number(value !== HIDDEN), 0);
    const prefix = low === undefined ? "" : `${visibleCount.toLocaleString("en")} of `;
    const countText = prefix + formatCount(mask.length, "student");
    const range = traits.get("score_range");
    const requiredNames = [color?.name ?? null, traits.get("_outcome_column")];
    const axisNames = layout.axes.map((axis) => axis.name).join("; ");
    this.countLabel.textContent = countText;
    this.plot.showScene(
      {
        layout,
        color,
        visibility,
        caption: range ? `${countText}, with ${result?.name} ${range.join(" – ")}` : countText,
        levels: color?.levels ?? new Uint8Array(mask.length).fill(DEFAULT_COLOR_LEVEL),
        showsClouds: traits.get("marks") === "clouds" && layout.samples !== null,
        arrows: traits.get("arrows") ? chooseArrows(layout.arrows, requiredNames) : [],
      },
      `${countText} along ${axisNames}${color ? `, coloured by ${color.name}` : ""}`,
    );
  }
}
