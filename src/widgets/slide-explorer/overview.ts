import { h, observeResize, setChildren } from "../../core/dom";
import { toPercent } from "../../core/format";
import { createColorRamp } from "../../core/legend";
import { getBinIndex } from "../../core/math";
import { type Hue, paintCells } from "../../core/raster";
import { copyBuffer } from "../../core/rpc-client";
import type { Slide } from "../../core/slides/course-navigator";
import { METRIC_LABELS, METRICS, type Metric, type ReadingMetrics } from "./reading-metrics";
import type { Context, Traits } from "./types";

const HINT = "·  Click a topic to see where it is taught, or a cell to open its slide";

/** Create the topics × slides heatmap: a row for each top topic, and a column for each slide. */
export function createOverview(context: Context): HTMLElement {
  const { traits, rpc } = context;
  const element = h("div", "lector-overview", h("div", "lector-note", "Loading…"));
  let isRequested = false;
  traits.watch(["view"], () => {
    if (isRequested || traits.get("view") !== "overview") return;
    isRequested = true;
    rpc.request("overview").then(
      ({ names, cells }) =>
        setChildren(element, ...renderMatrix(context, names, new Uint8Array(copyBuffer(cells)))),
      (error: Error) => setChildren(element, error.message),
    );
  });
  return element;
}

function renderMatrix(context: Context, names: string[], cells: Uint8Array): HTMLElement[] {
  const { traits, course } = context;
  const slideCount = course.slides.length;
  const deckLabels = course.decks.map(({ material, pages }) => {
    const style = { width: toPercent(pages.length / slideCount) };
    return h("span", "lector-clip", { title: material, style }, material);
  });
  const rows = names.map((name, i) =>
    createTopicRow(context, name, cells.subarray(i * slideCount, (i + 1) * slideCount)),
  );

  const metricRows = h("div", "lector-reading-rows", { hidden: true });
  const topicScale = createColorRamp("weak", "the topic's strongest slide", "var(--blue)");
  const metricScale = h("span");
  context.metrics?.then(
    (metrics) => {
      setChildren(metricRows, ...createMetricRows(context, metrics));
      if (!metricRows.childElementCount) return;
      metricRows.hidden = false;
      metricScale.replaceWith(createColorRamp("none", "the most on any slide", "var(--green)"));
    },
    () => {}, // the metrics panel reports the error
  );

  const cursor = h("span", "lector-slide-cursor");
  const borders = deckLabels.map((deck) => h("span", "", { style: { width: deck.style.width } }));
  course.watch(({ row }) => cursor.style.setProperty("left", toPercent((row + 0.5) / slideCount)));
  traits.watch(["topic"], () => {
    for (const [i, row] of rows.entries())
      row.ariaPressed = String(names[i] === traits.get("topic"));
  });
  return [
    h("div", "lector-deck-names lector-note", ...deckLabels),
    h("div", "lector-rows", metricRows, ...rows, h("div", "lector-borders", ...borders, cursor)),
    h("div", "lector-legend", topicScale, metricScale, h("span", "", HINT)),
  ];
}

function createTopicRow(context: Context, topic: string, cells: Uint8Array): HTMLElement {
  const { traits } = context;
  const canvas = createStrip(context, cells, "blue", () => topic, { topic });
  const onclick = () => traits.set({ topic: topic === traits.get("topic") ? null : topic });
  const label = h("span", "lector-name lector-clip", { title: topic }, topic);
  return h("button", "lector-row", { onclick }, label, canvas);
}

function createMetricRows(context: Context, metrics: ReadingMetrics): HTMLElement[] {
  const isRecorded = (metric: Metric) =>
    context.course.slides.some((slide) => metrics.isRecorded(metric, slide));
  return METRICS.filter(isRecorded).map((metric) => {
    const name = METRIC_LABELS[metric];
    const cells = new Uint8Array(context.course.slides.length);
    const formatHeading = (slide: Slide) =>
      metrics.isRecorded(metric, slide)
        ? `${name}: ${metrics.formatValue(metric, slide)}`
        : `${name}: not in the logs`;
    const label = h("span", "lector-note lector-clip", name);
    const canvas = createStrip(context, cells, "green", formatHeading, {});
    metrics.watch(() => {
      cells.set(metrics.getFractions(metric).map((fraction) => Math.round(255 * fraction)));
      paintStrip(canvas, cells, "green");
    });
    return h("div", "lector-row", label, canvas);
  });
}

/** Create a canvas with a value for each slide. A click opens that slide and applies `changes`. */
function createStrip(
  { traits, course, tooltip }: Context,
  cells: Uint8Array,
  hue: Hue,
  formatHeading: (slide: Slide) => string,
  changes: Partial<Traits>,
): HTMLCanvasElement {
  const canvas = h("canvas", "", { height: 1 });
  observeResize(canvas, traits.signal, () => paintStrip(canvas, cells, hue));

  const getSlideAt = (event: MouseEvent) => {
    const column = getBinIndex(event.offsetX / canvas.clientWidth, canvas.width);
    return course.slides[findMaxIndex(cells, column, canvas.width)] as Slide;
  };
  canvas.onpointermove = (event) => {
    const slide = getSlideAt(event);
    tooltip.show(event, formatHeading(slide), `${slide.material}, page ${slide.page}`, slide.title);
  };
  canvas.onpointerleave = () => tooltip.hide();
  canvas.onclick = (event) => {
    event.stopPropagation();
    course.goTo(getSlideAt(event));
    traits.set({ ...changes, view: "slide" });
  };
  return canvas;
}

function paintStrip(canvas: HTMLCanvasElement, cells: Uint8Array, hue: Hue): void {
  const columnCount = Math.min(cells.length, Math.floor(canvas.clientWidth / 2));
  const getOpacity = (column: number) =>
    (cells[findMaxIndex(cells, column, columnCount)] ?? 0) / 255;
  if (columnCount) paintCells(canvas, [columnCount, 1], hue, getOpacity);
}

/** Return the slide with the highest value in a column, since slides may outnumber pixels. */
function findMaxIndex(cells: Uint8Array, column: number, columnCount: number): number {
  const getBoundary = (index: number) => Math.floor((index * cells.length) / columnCount);
  let maxIndex = getBoundary(column);
  for (let i = maxIndex; i < getBoundary(column + 1); i++)
    if ((cells[i] ?? 0) > (cells[maxIndex] ?? 0)) maxIndex = i;
  return maxIndex;
}
