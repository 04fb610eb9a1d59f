import { AsyncView } from "../../core/async-view";
import { createTraitSelect } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import { formatCount } from "../../core/format";
import { createColorRamp } from "../../core/legend";
import { clamp } from "../../core/math";
import { getStudentLabel } from "../../core/student-names";
import { getListedIndices } from "../../core/student-selection";
import { Heatmap } from "./heatmap";
import { HEATMAP_TEXT, type HeatmapContent, loadContent } from "./heatmap-content";
import { type Context, NO_PAGES_MESSAGE, type Pane, type Store, type Traits } from "./types";

const MAX_PREFETCHED_MATERIALS = 30;
const PERIOD_OPTIONS: [Traits["period"], string][] = [
  ["all", "Any time"],
  ["before", "Before class"],
  ["in", "In class"],
  ["after", "After class"],
];
const ORDER_OPTIONS: [Traits["order"], string][] = [
  ["time", HEATMAP_TEXT.pages.orders.time],
  ["reach", HEATMAP_TEXT.pages.orders.reach],
  ["grade", "Sort by grade"],
  ["student", "Sort by id"],
];

/** Create the heatmap of students × the pages of a material, the materials or the weeks. */
export function createHeatmapPane(context: Context): Pane {
  const { traits, rpc, tooltip } = context;
  const [students, grades] = [traits.get("_students"), traits.get("_grades")];
  const pagedIds = new Set(traits.get("_paged_materials"));
  const pagedMaterials = traits.get("_materials").filter(([id]) => pagedIds.has(id));
  const heatmap = new Heatmap(context);
  const [scale, note] = [h("span"), h("span")];
  const readout = h("div", "lector-readout", { ariaLive: "polite" });
  const labelCheckbox = h("input", "", { type: "checkbox", onchange: () => drawHeatmap() });
  const labelOption = h("label", "", labelCheckbox, "Name every row");
  const legend = h("div", "lector-legend", scale, note, labelOption);
  const view = new AsyncView(h("div", "lector-pane", heatmap.element, legend, readout));
  let content: HeatmapContent | undefined;
  let listedIndices: number[] = [];
  let rows: number[] = [];
  let column = -1;

  const getSelectedRow = () => rows.indexOf(students.indexOf(traits.get("student") ?? ""));
  const updateSelection = () => {
    if (!content) return;
    const row = getSelectedRow();
    heatmap.markSelection(row, column);
    const [name, ...details] =
      row < 0 ? summarizeClass(content) : describeCell(traits, content, rows[row], column);
    setChildren(readout, h("b", "", name), ...details.map((text) => h("span", "", text)));
  };
  const drawHeatmap = () => {
    if (!content) return;
    rows = content.data.sortStudents(listedIndices, traits.get("order"), grades);
    heatmap.draw(content, rows, labelCheckbox.checked);
    const maxLabel = `${content.formatValue(content.scaleMax)} or more`;
    const colorRamp = createColorRamp("0", maxLabel, "var(--blue)");
    setChildren(scale, `${content.text.value} (square-root scale):`, colorRamp);
    setChildren(note, content.note);
    updateSelection();
  };
  const loadHeatmap = () => {
    const name = traits.get("view");
    if (name === "lecture") return;
    listedIndices = getListedIndices(traits);
    const hasData = name !== "pages" || pagedMaterials.length > 0;
    const response = hasData ? loadContent(context, name) : Promise.resolve(undefined);
    void view.load(response, (loaded) => {
      if (loaded?.text !== content?.text) column = -1;
      content = loaded;
      if (!loaded) return view.setMessage(NO_PAGES_MESSAGE);
      column = Math.min(column, loaded.data.columnCount - 1);
      const subject = traits.get("selected").length ? "Nobody selected" : "Nobody";
      if (listedIndices.some((student) => loaded.data.isActive(student))) drawHeatmap();
      else view.setMessage(`${subject} ${loaded.text.empty}`);
    });
  };
  traits.watch(["view", "material", "period", "selected"], loadHeatmap);
  traits.watch(["order", "_student_names"], drawHeatmap);
  traits.watch(["student"], () => {
    // A chosen student who is not selected gets a row too.
    if (String(getListedIndices(traits)) === String(listedIndices)) updateSelection();
    else loadHeatmap();
  });
  for (const [material] of pagedMaterials.slice(0, MAX_PREFETCHED_MATERIALS)) {
    rpc.requestLater("pages", material).catch(() => {}); // an error is reported on selection
  }

  const selectCell = (row: number, targetColumn: number) => {
    column = Math.min(targetColumn, (content?.data.columnCount ?? 0) - 1);
    const student = students[rows[clamp(row, 0, rows.length - 1)] ?? -1];
    traits.set({ student: student ?? null });
    updateSelection();
  };
  heatmap.body.onpointermove = (event) => {
    const cell = heatmap.hitTest(event);
    if (content) tooltip.show(event, ...describeCell(traits, content, rows[cell.row], cell.column));
  };
  heatmap.body.onpointerleave = () => tooltip.hide();
  heatmap.body.onclick = (event) => {
    const cell = heatmap.hitTest(event);
    selectCell(cell.row, cell.column);
  };

  return {
    controls: createControls(traits, pagedMaterials),
    element: view.element,
    keys: {
      ArrowUp: () => selectCell(getSelectedRow() - 1, column),
      ArrowDown: () => selectCell(getSelectedRow() + 1, column),
      ArrowLeft: () => selectCell(getSelectedRow(), Math.max(0, column - 1)),
      ArrowRight: () => selectCell(getSelectedRow(), column + 1),
      Home: () => selectCell(0, column),
      End: () => selectCell(rows.length, column),
    },
  };
}

/** Create the selects, each of which is hidden in the views that do not use it. */
function createControls(traits: Store, pagedMaterials: [string, string][]): HTMLElement[] {
  const materialSelect = createTraitSelect(traits, "material", "Material", pagedMaterials);
  const periodSelect = createTraitSelect(traits, "period", "Period", PERIOD_OPTIONS);
  if (!traits.get("_has_lectures")) {
    periodSelect.disabled = true;
    periodSelect.title = "Periods need a table of lecture times: lecture, starttime, endtime";
  }
  const orders = ORDER_OPTIONS.filter(([order]) => traits.get("_grades") || order !== "grade");
  const orderSelect = createTraitSelect(traits, "order", "Order", orders);
  traits.watch(["view"], () => {
    const view = traits.get("view");
    materialSelect.hidden = view !== "pages" || !pagedMaterials.length;
    periodSelect.hidden = orderSelect.hidden = view === "lecture";
    if (view === "lecture") return;
    for (const [index, label] of Object.values(HEATMAP_TEXT[view].orders).entries()) {
      orderSelect.options[index]?.replaceChildren(label);
    }
  });
  return [materialSelect, periodSelect, orderSelect];
}

/** A heading, followed by details. */
type TextLines = [string, ...string[]];

function summarizeClass({ data, text, formatValue }: HeatmapContent): TextLines {
  const { studentTotals, includedIndices } = data;
  const totals = includedIndices
    .filter((student) => data.isActive(student))
    .map((student) => studentTotals[student] ?? 0)
    .sort((a, b) => a - b);
  const noun = includedIndices.length < studentTotals.length ? "selected student" : "student";
  const groupLabel = formatCount(includedIndices.length, noun);
  const middle = (totals.length - 1) / 2;
  const median = ((totals[Math.floor(middle)] ?? 0) + (totals[Math.ceil(middle)] ?? 0)) / 2;
  return [
    `${totals.length.toLocaleString("en")} of ${groupLabel} ${text.activity}`,
    `median ${formatValue(median)}`,
    "click a row, or use the arrow keys, to follow one",
  ];
}

function describeCell(traits: Store, content: HeatmapContent, student = 0, column = -1): TextLines {
  const { data, text } = content;
  const grade = traits.get("_grades")?.labels[student];
  return [
    getStudentLabel(traits, traits.get("_students")[student] ?? ""),
    ...content.describeCell(student, column),
    data.isActive(student) ? content.describeTotal(student) : text.inactivity,
    ...(grade ? [`grade ${grade}`] : []),
    ...(data.includedIndices.includes(student) ? [] : ["not in the selection"]),
  ];
}
