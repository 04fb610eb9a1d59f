import { h, setChildren } from "../../core/dom";
import { formatCount, toPercent } from "../../core/format";
import { isFormControlEvent } from "../../core/keyboard";
import { clamp } from "../../core/math";
import { getStudentLabel, matchesStudent } from "../../core/student-names";
import type { Store, Student } from "./types";

const KEY_OFFSETS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

/** Format a risk as a whole percentage, never 0% or 100%. */
export function formatRisk(risk: number): string {
  if (risk < 0.005) return "<1%";
  return risk >= 0.995 ? ">99%" : `${Math.round(100 * risk)}%`;
}

const UNLISTED_HEADING = "Not in the gradebook or class list";

/** Return the selected students, or everyone, and the chosen one. Unlisted accounts come last. */
export function getListedStudents(traits: Store): Student[] {
  const selected = new Set(traits.get("selected"));
  const isListed = ({ student }: Student) =>
    !selected.size || selected.has(student) || student === traits.get("student");
  const students = traits.get("_summary").students.filter(isListed);
  return students.sort((a, b) => Number(a.unlisted) - Number(b.unlisted));
}

/** Create the list of students in descending order of risk, with a search box. */
export function createStudentList(traits: Store, root: HTMLElement): HTMLElement {
  const { students } = traits.get("_summary");
  const rows = new Map(students.map((entry) => [entry.student, createRow(entry, traits)]));
  const list = h("div", "lector-risk-list", { role: "listbox", ariaLabel: "Students by risk" });
  list.tabIndex = -1;
  const unlistedGroup = h("div", "lector-risk-unlisted", { role: "group" });
  unlistedGroup.ariaLabel = UNLISTED_HEADING;
  unlistedGroup.append(h("div", "lector-heading", { ariaHidden: "true" }, UNLISTED_HEADING));
  for (const { student, unlisted } of students) {
    (unlisted ? unlistedGroup : list).append(rows.get(student) as HTMLElement);
  }
  list.append(unlistedGroup);
  const groupNote = h("div", "lector-note", { role: "status" });

  let visibleIds: string[] = [];
  const filterRows = () => {
    const query = searchInput.value;
    const listed = getListedStudents(traits);
    const matches = listed.filter(({ student }) => matchesStudent(traits, student, query));
    visibleIds = matches.map(({ student }) => student);
    const visibleSet = new Set(visibleIds);
    const focusableId = visibleIds.find((id) => id === traits.get("student")) ?? visibleIds[0];
    for (const [id, element] of rows) {
      element.hidden = !visibleSet.has(id);
      element.tabIndex = id === focusableId ? 0 : -1;
    }
    unlistedGroup.hidden = !matches.some(({ unlisted }) => unlisted);
    const selectedCount = traits.get("selected").length;
    groupNote.hidden = !selectedCount;
    const countText = formatCount(selectedCount, "selected student");
    setChildren(groupNote, `${countText}. Risks come from the whole class.`);
  };
  const searchInput = h("input", "lector-control", {
    type: "search",
    placeholder: "Find a student",
    ariaLabel: "Find a student",
    oninput: filterRows,
    onkeydown: (event) => {
      const [student] = visibleIds;
      if (event.key === "Enter" && !event.isComposing && student) traits.set({ student });
    },
  });

  root.addEventListener("keydown", (event) => {
    const offset = KEY_OFFSETS[event.key];
    if (!offset || event.isComposing || (isFormControlEvent(event) && !Number.isFinite(offset)))
      return;
    const index = visibleIds.indexOf(traits.get("student") ?? "") + offset;
    const student = visibleIds[clamp(index, 0, visibleIds.length - 1)];
    if (student) traits.set({ student });
    event.preventDefault();
    event.stopPropagation();
  });

  traits.watch(["student", "selected"], () => {
    filterRows();
    const chosenRow = rows.get(traits.get("student") ?? "");
    for (const element of rows.values()) element.ariaSelected = String(element === chosenRow);
    if (!chosenRow) return;
    if (root.contains(document.activeElement) && document.activeElement !== searchInput) {
      chosenRow.focus({ preventScroll: true });
    }
    requestAnimationFrame(() => scrollToRow(list, chosenRow));
  });

  const hasAtRisk = students.some((student) => student.at_risk);
  const legend =
    hasAtRisk && h("div", "lector-legend", h("span", "", createRiskFlag(), "At risk by grade"));
  return h("div", "lector-risk-roster", searchInput, groupNote, list, legend);
}

function createRow({ student, risk, at_risk, inactive }: Student, traits: Store): HTMLElement {
  const flags = [at_risk && "at risk by grade", inactive && "read nothing"];
  const label = getStudentLabel(traits, student);
  const ariaLabel = [label, `risk ${formatRisk(risk)}`, ...flags].filter(Boolean).join(", ");
  const inactiveNote = inactive && h("span", "lector-note", "read nothing");
  return h(
    "button",
    "lector-risk-student",
    { role: "option", ariaLabel, title: label, onclick: () => traits.set({ student }) },
    h("span", "lector-risk-name", h("span", "lector-clip", label), inactiveNote),
    at_risk ? createRiskFlag() : h("span"),
    h("span", "lector-risk-meter", { style: { "--fraction": toPercent(risk) } }),
    h("span", "", formatRisk(risk)),
  );
}

function createRiskFlag(): HTMLElement {
  return h("span", "lector-risk-flag", { ariaHidden: "true" }, "▲");
}

/** Scroll only the list; `scrollIntoView` would also scroll the notebook. */
function scrollToRow(list: HTMLElement, { offsetTop, offsetHeight }: HTMLElement): void {
  const minScrollTop = offsetTop + offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, minScrollTop), offsetTop);
}
