import { h, setChildren } from "../../core/dom";
import { formatCount } from "../../core/format";
import { addAt, getBinIndex } from "../../core/math";
import { type Hue, paintCells } from "../../core/raster";
import { positionOverWords } from "./minimap";
import type { Section } from "./section";
import { formatNumber } from "./shading";
import type { IndexRange } from "./types";

const MAX_HEIGHT = 192;
const MAX_ROW_HEIGHT = 22;
const MIN_LABELED_ROW_HEIGHT = 12;
const BAR_WIDTH = 48;

/** A students × position heatmap, beside bars for score and coverage of the selected passage. */
export class StudentMatrix {
  readonly cells = h("canvas", "lector-hl-cells", {
    role: "img",
    ariaLabel: "Highlights, by student and position",
  });
  readonly element: HTMLElement;
  readonly captions = [h("span", "lector-note"), h("span", "lector-note")] as const;
  /** The section's row indices in display order. */
  order: number[] = [];
  private readonly names = h("div", "lector-hl-names");
  private readonly scoreBars = h("canvas");
  private readonly passageBars = h("canvas");
  private readonly selectionOverlay = h("canvas", "lector-hl-selected-rows");
  private readonly band = h("div", "lector-hl-band");

  constructor() {
    const plot = h("div", "lector-hl-plot", this.cells, this.band);
    const children = [this.names, plot, this.scoreBars, this.passageBars, this.selectionOverlay];
    this.element = h("div", "lector-hl-grid lector-hl-matrix", ...children);
  }

  draw(section: Section, order: number[]): void {
    this.order = order;
    const height = Math.min(MAX_HEIGHT, MAX_ROW_HEIGHT * order.length);
    this.element.style.height = `${height}px`;
    this.paintCoverage(section);
    const validScores = section.scores.filter((score) => !Number.isNaN(score));
    const minScore = validScores.reduce((min, score) => Math.min(min, score), 0);
    const maxScore = validScores.reduce((max, score) => Math.max(max, score), minScore);
    const getScoreFraction = (row: number) =>
      ((section.scores[row] ?? 0) - minScore) / (maxScore - minScore);
    this.paintBars(this.scoreBars, "purple", getScoreFraction);
    setChildren(this.captions[0], validScores.length > 0 && "Score");
    const rangeText = `From ${formatNumber(minScore)} to ${formatNumber(maxScore)}`;
    this.scoreBars.title = validScores.length ? rangeText : "";
    const createLabel = (row: number) =>
      h("span", "lector-clip", section.getLabel(section.students[row] ?? ""));
    const hasLabels = height >= MIN_LABELED_ROW_HEIGHT * order.length;
    const countLabel = h("i", "", formatCount(order.length, "student"));
    setChildren(this.names, ...(hasLabels ? order.map(createLabel) : [countLabel]));
  }

  drawSelection(section: Section, rows: number[], words: IndexRange | null): void {
    const selectedRows = new Set(rows);
    paintCells(this.selectionOverlay, [1, this.lineCount], "blue", (_, line) =>
      Number(this.getLineRows(line).some((row) => selectedRows.has(row))),
    );
    positionOverWords(this.band, words, section.wordCount);
    const [first, stop] = words ?? [0, 0];
    const counts = section.countHighlightedWords([first, stop]);
    this.paintBars(this.passageBars, "green", (row) => (counts[row] ?? 0) / (stop - first));
    setChildren(this.captions[1], words && "Passage");
  }

  /** Return the index in `order` and the word at the pointer, and whether it is over the cells. */
  hitTest(event: MouseEvent, section: Section) {
    const { left, top, width, height } = this.cells.getBoundingClientRect();
    const xFraction = (event.clientX - left) / width;
    return {
      rank: getBinIndex((event.clientY - top) / height, this.order.length),
      word: getBinIndex(xFraction, section.wordCount),
      isOverCells: xFraction >= 0 && xFraction <= 1,
    };
  }

  private get lineCount(): number {
    return Math.min(MAX_HEIGHT, this.order.length);
  }

  /** Return the rows in one line of pixels: several, if students outnumber pixels. */
  private getLineRows(line: number): number[] {
    const getBoundary = (index: number) => Math.floor((index * this.order.length) / this.lineCount);
    return this.order.slice(getBoundary(line), getBoundary(line + 1));
  }

  /** A pixel's opacity is the fraction of its students' words that are highlighted. */
  private paintCoverage(section: Section): void {
    const width = Math.min(section.wordCount, this.cells.clientWidth);
    const rowOffsets = new Uint32Array(this.order.length);
    const rowWeights = new Float32Array(this.order.length);
    for (let line = 0; line < this.lineCount; line++) {
      const rows = this.getLineRows(line);
      for (const row of rows) [rowOffsets[row], rowWeights[row]] = [line * width, 1 / rows.length];
    }
    const coverage = new Float32Array(width * this.lineCount);
    section.forEachRun((row, first, stop) => {
      const startX = (first * width) / section.wordCount;
      const endX = (stop * width) / section.wordCount;
      for (let x = Math.floor(startX); x < endX; x++) {
        const overlap = Math.min(endX, x + 1) - Math.max(startX, x);
        addAt(coverage, (rowOffsets[row] ?? 0) + x, overlap * (rowWeights[row] ?? 0));
      }
    });
    const getOpacity = (x: number, line: number) => coverage[line * width + x] ?? 0;
    paintCells(this.cells, [width, this.lineCount], "amber", getOpacity);
  }

  private paintBars(canvas: HTMLCanvasElement, hue: Hue, getFraction: (row: number) => number) {
    const lengths = Array.from({ length: this.lineCount }, (_, line) => {
      const rows = this.getLineRows(line);
      const total = rows.reduce((sum, row) => sum + (getFraction(row) || 0), 0);
      return (BAR_WIDTH * total) / rows.length;
    });
    const getOpacity = (x: number, line: number) => 0.75 * Math.min(1, (lengths[line] ?? 0) - x);
    paintCells(canvas, [BAR_WIDTH, this.lineCount], hue, getOpacity);
  }
}
