import { createButton } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import { formatCount, toPercent } from "../../core/format";
import { getStudentLabel } from "../../core/student-names";
import type { StudentSelection } from "./selection";
import type { Difference, Store } from "./types";

const NULL_BAND_HINT = "The mean rank of 95% of random groups of this size lies in the grey band.";
const SHORTCUTS = [
  ["Turn", "drag, arrow keys"],
  ["Pan", "right-drag"],
  ["Zoom", "Ctrl + wheel"],
  ["Lasso", "Shift + drag"],
  ["Add", "hold Ctrl"],
  ["Step", "N, P, Enter"],
];

function createHelp(): HTMLElement[] {
  const rows = SHORTCUTS.flatMap(([action, input]) => [h("dt", "", action), h("dd", "", input)]);
  return [
    h("div", "lector-heading", "Selection"),
    h("p", "", "Click or lasso students to see how they differ from the class."),
    h("dl", "lector-note", ...rows),
  ];
}

function createDifferenceRow(traits: Store, difference: Difference): HTMLElement {
  const { name, group, everyone, rank, chance } = difference;
  const gap = Math.abs(rank - 0.5);
  const createBar = (className: string, left: number, width: number) =>
    h("i", className, { style: { left: toPercent(left), width: toPercent(width) } });
  const sideClass = gap <= chance ? "" : rank > 0.5 ? "lector-above" : "lector-below";
  const title = `${name}: mean percentile ${Math.round(100 * rank)}. Click to colour by it.`;
  const means = h("span", "lector-note", h("b", "", group), ` vs ${everyone}`);
  const header = h("span", "lector-space-between", h("span", "lector-clip", name), means);
  const nullBand = createBar("lector-null-band", 0.5 - chance, 2 * chance);
  const rankBar = createBar(`lector-rank-bar ${sideClass}`, Math.min(rank, 0.5), gap);
  const gauge = h("span", "lector-gauge", nullBand, rankBar);
  const onclick = () => traits.set({ colour: name });
  return h("button", "lector-difference", { title, onclick }, header, gauge);
}

/** Create the panel that shows how the selected students differ from the class. */
export function createSelectionPanel(traits: Store, selection: StudentSelection): HTMLElement {
  const panel = h("div", "lector-selection-panel");
  traits.watch(["selection", "_differences"], () => {
    const { size, mask } = selection;
    if (!size) return setChildren(panel, ...createHelp());
    const firstId = traits.get("_students")[mask.indexOf(1)] ?? "";
    const label = size === 1 ? getStudentLabel(traits, firstId) : formatCount(size, "student");
    const clearSelection = () => {
      panel.closest<HTMLElement>(".lector")?.focus();
      selection.selectStudents([]);
    };
    const heading = h("b", "lector-clip", { role: "status" }, label);
    const rows = traits.get("_differences").map((row) => createDifferenceRow(traits, row));
    setChildren(
      panel,
      h("div", "lector-space-between", heading, createButton("Clear", { onclick: clearSelection })),
      h("div", "lector-note", "Their mean vs the class's"),
      h("div", "lector-differences", ...rows),
      h("div", "lector-note", { title: NULL_BAND_HINT }, "Bars: rank. Grey: chance."),
    );
  });
  return panel;
}
