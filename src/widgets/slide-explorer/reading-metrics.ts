import { h, setChildren } from "../../core/dom";
import { formatCount, formatDuration } from "../../core/format";
import { addAt, getMax } from "../../core/math";
import { copyBuffer } from "../../core/rpc-client";
import type { Slide } from "../../core/slides/course-navigator";
import type { Filmstrip } from "../../core/slides/page-controls";
import { getIncludedIndices } from "../../core/student-selection";
import type { Client, Context, ReadingResponse, Store } from "./types";

export const METRICS = ["time", "readers", "markers", "memos"] as const;
export const METRIC_LABELS: Record<Metric, string> = {
  time: "Mean time",
  readers: "Readers",
  markers: "Markers",
  memos: "Memos",
};
/** Per-student data is prefetched up to this class size, so that a selection applies at once. */
const MAX_PREFETCHED_STUDENTS = 2000;
const NOT_LOGGED_MESSAGE = "The logs name no material like this deck, so its reading is unknown.";
const NO_PAGES_MESSAGE =
  "The logs record no pages of this material, so its reading time is unknown. " +
  "The Reading view shows who opened it.";

export type Metric = (typeof METRICS)[number];

/** The reading metrics of each slide in the course, for the class or the selected students. */
export class ReadingMetrics {
  /** Describes the counted students, or an error in loading them; empty for the whole class. */
  caption = "";
  private values!: Record<Metric, Float32Array>;
  private seconds!: Float32Array;
  private studentCount = 0;
  private readonly classTotals: Float32Array;
  private readonly listeners: (() => void)[] = [];

  constructor(
    private readonly reading: ReadingResponse,
    traits: Store,
    rpc: Client,
  ) {
    this.classTotals = new Float32Array(copyBuffer(reading.metrics));
    if (reading.students <= MAX_PREFETCHED_STUDENTS)
      rpc.requestLater("student_metrics").catch(() => {});
    const countClass = (note = "") => this.setTotals(this.classTotals, reading.students, note);
    countClass();
    traits.watch(["selected"], async () => {
      const selected = traits.get("selected");
      if (!selected.length) return countClass();
      const response = await rpc.request("student_metrics").catch((error: Error) => error);
      if (String(selected) !== String(traits.get("selected"))) return;
      if (response instanceof Error) return countClass(`The whole class. ${response.message}`);
      const caption = `Reading by ${formatCount(selected.length, "selected student")}`;
      const totals = this.sumOverStudents(response.rows, getIncludedIndices(traits));
      this.setTotals(totals, selected.length, caption);
    });
  }

  /** Call `listener` immediately, and whenever the counted students change. */
  watch(listener: () => void): void {
    this.listeners.push(listener);
    listener();
  }

  private sumOverStudents(table: DataView, students: number[]): Float32Array {
    const [rows, includedSet] = [new Float32Array(copyBuffer(table)), new Set(students)];
    const sums = new Float32Array(this.classTotals.length);
    const slideCount = sums.length / METRICS.length;
    for (let offset = 0; offset < rows.length; offset += 2 + METRICS.length) {
      if (!includedSet.has(rows[offset] ?? -1)) continue;
      for (let metric = 0; metric < METRICS.length; metric++) {
        addAt(sums, metric * slideCount + (rows[offset + 1] ?? 0), rows[offset + 2 + metric] ?? 0);
      }
    }
    return sums;
  }

  private setTotals(totals: Float32Array, studentCount: number, caption: string): void {
    const slideCount = totals.length / METRICS.length;
    const getMetricRow = (index: number) =>
      totals.subarray(index * slideCount, (index + 1) * slideCount);
    const readers = getMetricRow(1);
    this.seconds = getMetricRow(0);
    const time = this.seconds.map((seconds, row) => seconds / (readers[row] || 1));
    this.values = { time, readers, markers: getMetricRow(2), memos: getMetricRow(3) };
    [this.studentCount, this.caption] = [studentCount, caption];
    for (const listener of this.listeners) listener();
  }

  /** Return why this slide's zeros are missing data, or an empty string if they are not. */
  describeMissingData({ material }: Slide): string {
    if (!this.reading.logged.includes(material)) return NOT_LOGGED_MESSAGE;
    return this.reading.paged.includes(material) ? "" : NO_PAGES_MESSAGE;
  }

  /** Whether the logs can record `metric` on this slide. A video has no markers or memos. */
  isRecorded(metric: Metric, slide: Slide): boolean {
    if (this.describeMissingData(slide)) return false;
    const isMark = metric === "markers" || metric === "memos";
    return !isMark || (this.reading.has_marks && slide.start === undefined);
  }

  /** Return `metric` for every slide, as a fraction of its maximum in the course. */
  getFractions(metric: Metric): Float32Array {
    const max = getMax(this.values[metric]);
    return this.values[metric].map((value) => value / (max || 1));
  }

  formatValue(metric: Metric, { row }: Slide): string {
    const value = this.values[metric][row] ?? 0;
    if (metric === "time") return formatDuration(value);
    const count = value.toLocaleString("en");
    return metric === "readers" ? `${count}/${this.studentCount.toLocaleString("en")}` : count;
  }

  formatTotal({ row }: Slide): string {
    const readers = formatCount(this.values.readers[row] ?? 0, "reader");
    return `${formatDuration(this.seconds[row] ?? 0)} in all, by ${readers}`;
  }
}

/** Create the current slide's reading metrics. The selected one is drawn in the filmstrip. */
export function createMetricsPanel(context: Context, filmstrip: Filmstrip): HTMLElement | null {
  if (!context.metrics) return null;
  const element = h("div", "lector-metrics lector-note", "Counting the class's reading…");
  context.metrics.then(
    (metrics) => setChildren(element, ...createMetricTiles(context, filmstrip, metrics)),
    (error: Error) => setChildren(element, error.message),
  );
  return element;
}

function createMetricTiles({ course }: Context, filmstrip: Filmstrip, metrics: ReadingMetrics) {
  let selectedMetric: Metric = "time";
  const selectMetric = (nextMetric: Metric) => {
    selectedMetric = nextMetric;
    for (const { metric, button } of tiles) button.ariaPressed = String(metric === selectedMetric);
    const fractions = metrics.getFractions(selectedMetric);
    filmstrip.setBarValues(({ row }) => fractions[row] ?? 0, "--metric-fraction");
  };
  const tiles = METRICS.map((metric) => {
    const [value, name] = [h("b"), h("span", "", METRIC_LABELS[metric])];
    const onclick = () => selectMetric(metric);
    const button = h("button", "lector-metric", { onclick }, value, name);
    return { metric, value, button };
  });
  const label = "How the class read this slide";
  const buttons = tiles.map((tile) => tile.button);
  const group = h("div", "", { role: "group", ariaLabel: label }, ...buttons);
  const missingDataNote = h("span");
  const caption = h("p", "lector-metrics-caption");
  const showValues = () => {
    const slide = course.currentSlide;
    const cause = metrics.describeMissingData(slide);
    setChildren(missingDataNote, cause);
    [group.hidden, missingDataNote.hidden] = [Boolean(cause), !cause];
    caption.hidden = !metrics.caption || Boolean(cause);
    filmstrip.element.classList.toggle("lector-has-metric", !cause);
    group.title = `${metrics.formatTotal(slide)}. Click a figure to draw it under each thumbnail.`;
    for (const { metric, value, button } of tiles) {
      setChildren(value, metrics.formatValue(metric, slide));
      button.hidden = !metrics.isRecorded(metric, slide);
    }
    if (!cause && !metrics.isRecorded(selectedMetric, slide)) selectMetric("time");
  };
  course.watch(showValues);
  metrics.watch(() => {
    setChildren(caption, metrics.caption);
    selectMetric(selectedMetric);
    showValues();
  });
  return [caption, group, missingDataNote];
}
