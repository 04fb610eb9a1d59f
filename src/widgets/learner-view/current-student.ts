import { h } from "../../core/dom";
import { getStudentLabel } from "../../core/student-names";
import { getListedIndices } from "../../core/student-selection";
import type { Edits, Store, Traits } from "./types";

/** The traits on which `getEdits` depends. */
export const EDIT_TRAITS = ["student", "_edits_by_index"] as const;

/** Return the current student's index in `_students`, or -1 for a new learner. */
export function getStudentIndex(traits: Store): number {
  const student = traits.get("student");
  return student === null ? -1 : traits.get("_students").indexOf(student);
}

/** Return the current student's edits. A saved report has no model to apply any to. */
export function getEdits(traits: Store): Edits {
  return (!traits.isReport && traits.get("_edits_by_index")[getStudentIndex(traits)]) || {};
}

/** Return the trait changes that replace the current student's edits. */
export function buildEditChanges(traits: Store, edits: Edits): Partial<Traits> {
  const index = getStudentIndex(traits);
  return { _edits_by_index: { ...traits.get("_edits_by_index"), [index]: edits } };
}

/** Create the menu of the selected students, or of the class if none is selected. */
export function createStudentSelect(traits: Store): HTMLSelectElement {
  let studentIds: (string | null)[] = [];
  const select = h("select", "lector-control", {
    ariaLabel: "Student",
    title: "Student",
    onchange: () => traits.set({ student: studentIds[select.selectedIndex] ?? null, moment: null }),
  });
  traits.watch(["student", "selected"], () => {
    const classIds = traits.get("_students");
    const listedIds = [null, ...getListedIndices(traits).map((index) => classIds[index] as string)];
    if (JSON.stringify(listedIds) !== JSON.stringify(studentIds)) {
      studentIds = listedIds;
      select.replaceChildren();
      for (const id of studentIds)
        select.append(h("option", "", id === null ? "A new learner" : getStudentLabel(traits, id)));
    }
    select.selectedIndex = studentIds.indexOf(traits.get("student"));
  });
  return select;
}
