import { formatCount, formatDuration } from "../../core/format";
import { formatPageLabel } from "../../core/slides/slide-image";
import { getIncludedIndices } from "../../core/student-selection";
import { HeatmapData, type SparseCells } from "./heatmap-data";
import type { Context, CountsResponse, HeatmapView, Store } from "./types";

const SECOND_MAXIMA = [10, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, 3600];
const COUNT_MAXIMA = [1, 2, 3, 5, 10, 15, 20, 30, 50, 75, 100];

/** The fixed text of each heatmap. */
export const HEATMAP_TEXT = {
  pages: {
    description: "Reading time, by student and page",
    column: "Page",
    total: "Total time",
    value: "Time on the page",
    orders: { time: "Sort by time", reach: "Sort by pages read" },
    activity: "read it",
    inactivity: "read none of this material",
    empty: "read this material in this period. Choose another of either.",
  },
  materials: {
    description: "Openings, by student and material",
    column: "Material",
    total: "Openings",
    value: "Openings of the material",
    orders: { time: "Sort by openings", reach: "Sort by materials opened" },
    activity: "opened a material",
    inactivity: "opened no material",
    empty: "opened a material in this period.",
  },
  weeks: {
    description: "Events, by student and week",
    column: "Week",
    total: "Events",
    value: "Events in the week",
    orders: { time: "Sort by events", reach: "Sort by active weeks" },
    activity: "were active",
    inactivity: "no events",
    empty: "was active in this period.",
  },
} as const;

/** A heatmap's values, with the labels and descriptions of its columns and cells. */
export interface HeatmapContent {
  text: (typeof HEATMAP_TEXT)[HeatmapView];
  data: HeatmapData;
  /** The value at full color: the 95th percentile, rounded up, so that outliers do not set it. */
  scaleMax: number;
  /** Page or week numbers, or the names of materials. */
  axis: { numbers: number[] } | { names: string[] };
  note?: string;
  formatValue(value: number): string;
  formatMaxTotal(total: number): string;
  describeCell(student: number, column: number): string[];
  describeTotal(student: number): string;
}

/** Request the heatmap of `view`, for the current material, period and selection. */
export function loadContent(context: Context, view: HeatmapView): Promise<HeatmapContent> {
  return { pages: loadPages, materials: loadMaterials, weeks: loadWeeks }[view](context);
}

async function loadPages({ traits, rpc }: Context): Promise<HeatmapContent> {
  const { pages, page_count, cells, seconds } = await rpc.request("pages", traits.get("material"));
  const countedColumnCount = pages.filter(({ page }) => page <= page_count).length;
  const sparse = { cells, values: seconds, columnCount: pages.length, countedColumnCount };
  const data = createData(traits, sparse);
  return {
    text: HEATMAP_TEXT.pages,
    data,
    scaleMax: roundUp(data.percentile95, SECOND_MAXIMA),
    axis: { numbers: pages.map(({ page }) => page) },
    formatValue: formatDuration,
    formatMaxTotal: (total) => formatDuration(total < 600 ? total : 60 * Math.round(total / 60)),
    describeCell(student, column) {
      const [page, time] = [pages[column], data.getValue(student, column)];
      const readerCount = data.studentCounts[column] ?? 0;
      const mean = (data.columnTotals[column] ?? 0) / readerCount;
      const meanText = readerCount ? ` (readers' mean ${formatDuration(mean)})` : "";
      const isRead = data.hasCell(student, column);
      const untimedText = isRead ? "on screen, with no measured time" : "not read";
      const timeText = time ? formatDuration(time) : untimedText;
      return page ? [formatPageLabel(page), timeText + meanText] : [];
    },
    describeTotal(student) {
      const pagesRead = `${data.reach[student]} of ${formatCount(page_count, "page")}`;
      return `${formatDuration(data.studentTotals[student] ?? 0)} in all, on ${pagesRead}`;
    },
  };
}

async function loadMaterials({ traits, rpc }: Context): Promise<HeatmapContent> {
  const response = await rpc.request("materials");
  const namesById = new Map(traits.get("_materials"));
  const names = response.materials.map((id) => namesById.get(id) ?? id);
  const omitted = formatCount(response.omitted_count, "less opened material");
  return {
    ...createCountContent(traits, response, names, "opening", "material"),
    text: HEATMAP_TEXT.materials,
    axis: { names },
    note: response.omitted_count ? `Not shown: ${omitted}` : "",
  };
}

async function loadWeeks({ traits, rpc }: Context): Promise<HeatmapContent> {
  const response = await rpc.request("weeks");
  const { weeks, starts } = response;
  const names = weeks.map((week, i) =>
    week ? `Week ${week}, from ${starts[i]}` : "Before week 1",
  );
  return {
    ...createCountContent(traits, response, names, "event", "week"),
    text: HEATMAP_TEXT.weeks,
    axis: { numbers: weeks },
    note: weeks[0] === 0 ? "Week 0 is any time before the course" : "",
  };
}

function createCountContent(
  traits: Store,
  { cells, counts }: CountsResponse,
  names: string[],
  valueNoun: string,
  columnNoun: string,
): Omit<HeatmapContent, "text" | "axis"> {
  const columnCount = names.length;
  const sparse = { cells, values: counts, columnCount, countedColumnCount: columnCount };
  const data = createData(traits, sparse);
  const formatValue = (count: number) => formatCount(Math.round(count), valueNoun);
  return {
    data,
    scaleMax: roundUp(data.percentile95, COUNT_MAXIMA),
    formatValue,
    formatMaxTotal: (total) => total.toLocaleString("en"),
    describeCell(student, column) {
      const name = names[column];
      if (name === undefined) return [];
      const classTotal = formatValue(data.columnTotals[column] ?? 0);
      const students = formatCount(data.studentCounts[column] ?? 0, "student");
      return [
        name,
        `${formatValue(data.getValue(student, column))} (${classTotal} by ${students})`,
      ];
    },
    describeTotal(student) {
      const reach = `${data.reach[student]} of ${formatCount(columnCount, columnNoun)}`;
      return `${formatValue(data.studentTotals[student] ?? 0)} in all, in ${reach}`;
    },
  };
}

function createData(traits: Store, sparse: SparseCells): HeatmapData {
  const studentCount = traits.get("_students").length;
  return new HeatmapData(sparse, traits.get("period"), studentCount, getIncludedIndices(traits));
}

/** Return the first of `maxima` that is at least `value`, or else a multiple of the last. */
function roundUp(value: number, maxima: number[]): number {
  const last = maxima.at(-1) ?? 1;
  return maxima.find((candidate) => candidate >= value) ?? last * Math.ceil(value / last);
}
