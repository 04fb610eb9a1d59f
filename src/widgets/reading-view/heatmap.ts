import { h, observeResize, setChildren } from "../../core/dom";
import { toPercent } from "../../core/format";
import { clamp, getMax } from "../../core/math";
import { type Hue, paintCells } from "../../core/raster";
import { getStudentLabel } from "../../core/student-names";
import { getCellAt, renderNameTicks, renderTicks } from "./axis";
import type { HeatmapContent } from "./heatmap-content";
import type { Context } from "./types";

const MAX_HEIGHT = 424;
const LABELED_ROW_HEIGHT = 16;
const MAX_ROW_HEIGHT = 24;
const BAR_LENGTH = 64;
/** The minimum opacity of a listed cell, which distinguishes it from an empty one. */
const MIN_OPACITY = 0.06;

/** A heatmap with a row per student, column totals above it and student totals beside it. */
export class Heatmap {
  readonly element: HTMLElement;
  readonly cells = h("canvas", "lector-cells", { role: "img" });
  readonly body: HTMLElement;
  private readonly names = h("div", "lector-names");
  private readonly columnTotals = h("canvas", "lector-column-totals");
  private readonly totalBars = h("canvas");
  private readonly gradeBars = h("canvas");
  private readonly axis = h("div", "lector-axis");
  private readonly scale = h("span", "lector-scale");
  private readonly band = h("div", "lector-band");
  private readonly cursor = h("div", "lector-cursor");
  private readonly scroller: HTMLElement;
  private readonly totalCaption = h("span", "lector-note");
  private readonly axisCaption = h("span", "lector-note lector-axis-caption");
  private content?: HeatmapContent;
  private rows: number[] = [];
  private rowHeight = 1;
  private selectedRow = -1;

  constructor(private readonly context: Context) {
    const hasGrades = context.traits.get("_grades") !== null;
    const plot = h("div", "lector-plot", this.cells, this.cursor);
    const sideBars = [this.totalBars, hasGrades && this.gradeBars];
    this.body = h("div", "lector-heatmap-row", this.names, plot, ...sideBars, this.band);
    this.scroller = h("div", "lector-scroller", { onscroll: () => this.renderNames() }, this.body);
    const createCaption = (text: string) => h("span", "lector-note", text);
    const totalCaption = createCaption("");
    context.traits.watch(["selected"], () => {
      const hasSelection = context.traits.get("selected").length > 0;
      setChildren(totalCaption, hasSelection ? "Their total" : "Class total");
    });
    const totals = [totalCaption, this.columnTotals, this.totalCaption];
    const marginClass = "lector-heatmap-row lector-heatmap-margin";
    const header = h("div", marginClass, ...totals, hasGrades && createCaption("Grade"));
    const footer = h("div", marginClass, this.axisCaption, this.axis, this.scale);
    const style = { "--side-column-count": hasGrades ? "2" : "1", "--height": `${MAX_HEIGHT}px` };
    this.element = h("div", "lector-heatmap", { style }, header, this.scroller, footer);
    observeResize(this.axis, context.traits.signal, () => this.renderAxis());
  }

  /** Draw the students in the order of `rows`, scaled to fit unless `labelAllRows` is set. */
  draw(content: HeatmapContent, rows: number[], labelAllRows: boolean): void {
    [this.content, this.rows] = [content, rows];
    const { data, text, scaleMax } = content;
    this.cells.ariaLabel = text.description;
    setChildren(this.totalCaption, text.total);
    setChildren(this.axisCaption, text.column);
    const hasNames = Object.keys(this.context.traits.get("_student_names") ?? {}).length > 0;
    this.element.style.setProperty("--label-width", hasNames ? "120px" : "72px");
    const minHeight = labelAllRows ? LABELED_ROW_HEIGHT : 0;
    this.rowHeight = clamp(MAX_HEIGHT / rows.length, minHeight, MAX_ROW_HEIGHT);
    this.body.style.height = `${rows.length * this.rowHeight}px`;
    const { columnCount } = data;
    this.paintRows(this.cells, columnCount, "blue", (student, column) => {
      const opacity = Math.sqrt(Math.min(1, data.getValue(student, column) / scaleMax));
      return data.hasCell(student, column) ? Math.max(opacity, MIN_OPACITY) : 0;
    });
    const getTotal = (student: number) => data.studentTotals[student] ?? 0;
    const maxTotal = getMax(Float64Array.from(rows, getTotal));
    this.paintBars(this.totalBars, "green", (student) => getTotal(student) / maxTotal);
    setChildren(this.scale, `0 to ${content.formatMaxTotal(maxTotal)}`);
    const grades = this.context.traits.get("_grades");
    if (grades)
      this.paintBars(this.gradeBars, "purple", (student) => grades.bar_lengths[student] ?? 0);
    const maxColumnTotal = getMax(data.columnTotals);
    paintCells(this.columnTotals, [columnCount, BAR_LENGTH], "green", (column, row) =>
      getBarOpacity(BAR_LENGTH - 1 - row, (data.columnTotals[column] ?? 0) / maxColumnTotal),
    );
    this.renderAxis();
  }

  /** Outline `row` and its cell in `column`. A negative index outlines nothing. */
  markSelection(row: number, column: number): void {
    this.selectedRow = row;
    this.band.hidden = row < 0;
    this.cursor.hidden = row < 0 || column < 0;
    const columnCount = this.content?.data.columnCount ?? 1;
    const top = row * this.rowHeight;
    const rowStyle = { top: `${top}px`, height: `${this.rowHeight}px` };
    Object.assign(this.band.style, rowStyle);
    const [left, width] = [toPercent(column / columnCount), toPercent(1 / columnCount)];
    Object.assign(this.cursor.style, rowStyle, { left, width });
    const { scrollTop } = this.scroller;
    const visibleTop = Math.min(top, Math.max(scrollTop, top + this.rowHeight - MAX_HEIGHT));
    if (row >= 0) this.scroller.scrollTop = visibleTop;
    this.renderNames();
  }

  /** Return the row and column under the pointer. The column is -1 beside the cells. */
  hitTest(event: MouseEvent): { row: number; column: number } {
    const { row, column } = getCellAt(event, this.cells, this.cells.width, this.rows.length);
    return { row, column: event.target === this.cells ? column : -1 };
  }

  /** Where students outnumber pixels, a pixel shows the mean of its students. */
  private paintRows(
    canvas: HTMLCanvasElement,
    columnCount: number,
    hue: Hue,
    getOpacity: (student: number, column: number) => number,
  ): void {
    const { rows } = this;
    const height = this.rowHeight < 1 ? MAX_HEIGHT : rows.length;
    const getBoundary = (line: number) => Math.floor((line * rows.length) / height);
    paintCells(canvas, [columnCount, height], hue, (column, line) => {
      const first = getBoundary(line);
      const stop = getBoundary(line + 1);
      let sum = 0;
      for (let i = first; i < stop; i++) sum += getOpacity(rows[i] ?? 0, column);
      return sum / (stop - first);
    });
  }

  private paintBars(canvas: HTMLCanvasElement, hue: Hue, getFraction: (student: number) => number) {
    this.paintRows(canvas, BAR_LENGTH, hue, (student, column) =>
      getBarOpacity(column, getFraction(student)),
    );
  }

  private renderAxis(): void {
    const axis = this.content?.axis ?? { numbers: [] };
    this.axis.classList.toggle("lector-name-axis", "names" in axis);
    if ("names" in axis) renderNameTicks(this.axis, axis.names);
    else renderTicks(this.axis, "left", axis.numbers);
  }

  /** Label the visible rows if they are tall enough, or else only the axis and the selected row. */
  private renderNames(): void {
    const students = this.context.traits.get("_students");
    const createLabel = (row: number) => {
      const label = getStudentLabel(this.context.traits, students[this.rows[row] ?? -1] ?? "");
      const style = { top: `${(row + 0.5) * this.rowHeight}px` };
      return h(row === this.selectedRow ? "b" : "span", "lector-clip", { style }, label);
    };
    if (this.rowHeight < 12) {
      const title = h("i", "", `${this.rows.length.toLocaleString("en")} students`);
      setChildren(this.names, title, this.selectedRow >= 0 && createLabel(this.selectedRow));
      return;
    }
    const first = Math.floor(this.scroller.scrollTop / this.rowHeight);
    const length = Math.min(this.rows.length - first, Math.ceil(MAX_HEIGHT / this.rowHeight) + 1);
    setChildren(this.names, ...Array.from({ length }, (_, i) => createLabel(first + i)));
  }
}

/** Return the opacity of a bar's pixel at index `pixel`. */
function getBarOpacity(pixel: number, fraction: number): number {
  return 0.75 * clamp((fraction || 0) * BAR_LENGTH - pixel, 0, 1);
}
