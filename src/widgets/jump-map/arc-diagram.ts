import { createSvgElement, h, observeResize, setChildren } from "../../core/dom";
import { clamp } from "../../core/math";
import type { Page } from "../../core/slides/slide-image";
import type { JumpCounts, Route } from "./jump-counts";
import type { Context } from "./types";

/** More arcs would occlude each other. The focused page still shows all of its arcs. */
export const MAX_ARCS = 70;
export const DIRECTION_COLORS = { back: "var(--amber)", forward: "var(--blue)" };

/** Arrows between pages, with a width proportional to the number of students. */
export class ArcDiagram {
  private readonly baseLayer = createSvgElement("g");
  private readonly highlightLayer = createSvgElement("g", { class: "lector-jump-highlighted" });
  private readonly plot = createSvgElement("svg", { "aria-hidden": "true" });
  readonly element = h("div", "lector-jump-arcs", this.plot);
  private counts?: JumpCounts;
  private focusedPage: Page | undefined;
  private size = { width: 0, height: 0 };

  constructor(private readonly context: Context) {
    this.plot.append(this.baseLayer, this.highlightLayer);
    const redraw = () => this.counts && this.showCounts(this.counts);
    observeResize(this.element, context.traits.signal, redraw);
  }

  showCounts(counts: JumpCounts): void {
    this.counts = counts;
    this.size = this.element.getBoundingClientRect();
    setChildren(this.baseLayer, ...this.createArrows(counts.routes.slice(0, MAX_ARCS), counts));
    this.focusPage(this.focusedPage);
  }

  /** Highlight the arcs that start at `page`. */
  focusPage(page: Page | undefined): void {
    this.focusedPage = page;
    this.baseLayer.classList.toggle("lector-jump-dimmed", Boolean(page));
    const routes = (page && this.counts?.sources.get(page)?.routes) ?? [];
    if (this.counts) setChildren(this.highlightLayer, ...this.createArrows(routes, this.counts));
  }

  /** The most frequent routes come last, so that they are drawn on top. */
  private createArrows(routes: Route[], counts: JumpCounts): SVGElement[] {
    return routes.toReversed().map((route) => this.createArrow(route, counts));
  }

  private createArrow({ start, end, counter }: Route, { pages, routes }: JumpCounts): SVGElement {
    const { tooltip, togglePage } = this.context;
    const { width, height } = this.size;
    const [cellWidth, firstPage] = [width / pages.length, pages[0]?.page ?? 1];
    const direction = Math.sign(end.page - start.page);
    const distance = Math.abs(end.page - start.page);
    // An arc starts at a page's center and ends off center, further out the shorter it is.
    const startX = (start.page - firstPage + 0.5) * cellWidth;
    const endX =
      (end.page - firstPage + 0.5 - direction * (0.08 + 0.3 / Math.sqrt(distance))) * cellWidth;
    const fraction = counter.studentCount / Math.max(routes[0]?.counter.studentCount ?? 1, 4);
    const thickness = 1 + fraction * clamp(cellWidth / 4, 2.5, 6);
    const headSize = 2 + 0.75 * thickness;
    const baseY = height - 1.8 * headSize;
    const arcHeight = (height - 20) * (distance / pages.length) ** 0.45;
    const radii = `${Math.abs(endX - startX) / 2} ${arcHeight}`;
    const sweepFlag = Number(direction > 0);
    const arrow = createSvgElement("g", { class: "lector-jump-arc" });
    const d = `M${startX} ${height}V${baseY}A${radii} 0 0 ${sweepFlag} ${endX} ${baseY}`;
    const points = `${endX - headSize},${baseY} ${endX + headSize},${baseY} ${endX},${height}`;
    arrow.append(createSvgElement("path", { d, "stroke-width": thickness }));
    arrow.append(createSvgElement("polygon", { points }));
    arrow.style.color = DIRECTION_COLORS[direction < 0 ? "back" : "forward"];
    arrow.style.setProperty("--opacity", String(0.25 + 0.7 * fraction));
    arrow.onpointermove = (event) =>
      tooltip.show(event, `Page ${start.page} → ${end.page}`, counter.summary);
    arrow.onpointerleave = () => tooltip.hide();
    arrow.onclick = () => togglePage(start);
    return arrow;
  }
}
