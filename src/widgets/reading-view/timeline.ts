import { createSvgElement, h, observeResize, setChildren } from "../../core/dom";
import { formatCount, toPercent } from "../../core/format";
import { getMax } from "../../core/math";
import { paintCells } from "../../core/raster";
import { formatPageLabel } from "../../core/slides/slide-image";
import { getCellAt, renderTicks } from "./axis";
import type { LecturePositions } from "./lecture-positions";
import type { Context } from "./types";

/** A minutes × pages heatmap of student counts, under the chosen student's path. */
export class Timeline {
  readonly pageAxis = h("div", "lector-page-axis");
  readonly timeAxis = h("div", "lector-axis");
  readonly plot: HTMLElement;
  private readonly cells = h("canvas", "lector-cells", {
    role: "img",
    ariaLabel: "Students, by minute and page",
  });
  private readonly svg = createSvgElement("svg", { preserveAspectRatio: "none" });
  private readonly path = createSvgElement("path");
  private readonly materialLabels = h("div", "lector-materials");
  private readonly timeCursor = h("div", "lector-time-cursor");
  private positions?: LecturePositions;

  constructor(private readonly context: Context) {
    const { traits, tooltip } = context;
    this.svg.append(this.path);
    this.plot = h("div", "lector-plot", this.cells, this.materialLabels, this.svg, this.timeCursor);
    const handlePointer = (event: PointerEvent) => {
      if (!this.positions) return;
      const { clockTimes, pages } = this.positions;
      const { column: minute, row } = getCellAt(event, this.cells, clockTimes.length, pages.length);
      const page = pages[row];
      const countText = formatCount(this.positions.getCount(minute, row), "student");
      if (page) tooltip.show(event, `${countText} at ${clockTimes[minute]}`, formatPageLabel(page));
      if (event.buttons === 1) traits.set({ minute });
    };
    Object.assign(this.plot, { onpointermove: handlePointer, onpointerdown: handlePointer });
    this.plot.onpointerleave = () => tooltip.hide();
    observeResize(this.plot, traits.signal, () => this.renderAxes());
  }

  draw(positions: LecturePositions): void {
    this.positions = positions;
    const { clockTimes, pages } = positions;
    const maxCount = getMax(positions.counts);
    paintCells(this.cells, [clockTimes.length, pages.length], "blue", (minute, row) =>
      Math.sqrt(positions.getCount(minute, row) / maxCount),
    );
    this.svg.setAttribute("viewBox", `0 0 ${clockTimes.length} ${pages.length}`);
    const names = new Map(this.context.traits.get("_materials"));
    const headings = pages.map(({ material }, row) => {
      if (material === pages[row - 1]?.material) return null;
      const style = { top: toPercent(row / pages.length) };
      return h("span", "lector-clip", { style }, names.get(material));
    });
    setChildren(this.materialLabels, ...headings);
    this.renderAxes();
  }

  /** Draw a student's path, with gaps where they were not on these pages. */
  drawStudentPath(student: number): void {
    const { positions } = this;
    const rows = positions?.clockTimes.map((_, minute) => positions.getPosition(minute, student));
    const steps = rows?.map((row, minute) => {
      if (row < 0) return "";
      return `${(rows[minute - 1] ?? -1) < 0 ? "M" : "L"}${minute} ${row + 0.5}h1`;
    });
    this.path.setAttribute("d", steps?.join("") ?? "");
  }

  moveCursor(minute: number): void {
    this.timeCursor.style.left = toPercent((minute + 0.5) / this.cells.width);
  }

  private renderAxes(): void {
    const { clockTimes = [], pages = [] } = this.positions ?? {};
    const pageNumbers = pages.map(({ page }) => page);
    const minutes = clockTimes.map((time) => 60 * Number(time.slice(0, 2)) + Number(time.slice(3)));
    renderTicks(this.pageAxis, "top", pageNumbers);
    renderTicks(this.timeAxis, "left", minutes, (minute) => clockTimes[minute] ?? "");
  }
}
