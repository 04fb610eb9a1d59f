import { createButton, createToggleGroup, createTraitSelect } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import { formatCount } from "../../core/format";
import type { Store } from "./types";

/** Create the filter controls. */
export function createToolbar(traits: Store): HTMLElement {
  const materials = traits.get("_materials");
  const materialSelect = createTraitSelect(traits, "material", "Material", materials);
  materialSelect.classList.add("lector-deck-select");
  materialSelect.addEventListener("change", () => traits.set({ page: null }));

  const typeNames = [...new Set(traits.get("_types"))].filter((name) => name !== null).sort();
  const options = typeNames.map((name): [string | null, string] => [name, `Type ${name}`]);
  options.unshift([null, "All types"]);
  const typeSelect = createTraitSelect(traits, "student_type", "Student type", options);
  typeSelect.hidden = !typeNames.length;

  const distanceInput = h("input", "lector-control", {
    type: "number",
    min: "1",
    required: true,
    ariaLabel: "Least distance in pages",
    oninput: () =>
      distanceInput.validity.valid && traits.set({ min_distance: distanceInput.valueAsNumber }),
  });
  traits.watch(["min_distance"], () => {
    distanceInput.valueAsNumber = traits.get("min_distance");
  });

  const onclick = () => traits.set({ selected: [] });
  const clearButton = createButton("", { title: "Count every student", onclick });
  traits.watch(["selected"], () => {
    const { length } = traits.get("selected");
    clearButton.hidden = !length;
    setChildren(clearButton, `${formatCount(length, "selected student")} ×`);
  });

  const labels = { back: "Back", forward: "Forward", both: "Both" };
  const directions = createToggleGroup(traits, "direction", labels, "lector-jump-directions");
  Object.assign(directions, { role: "group", ariaLabel: "Direction" });
  const distanceLabel = h("label", "lector-note", distanceInput, " pages or more");
  const filters = [materialSelect, typeSelect, clearButton, distanceLabel, directions];
  return h("div", "lector-toolbar", ...filters);
}
