import { createToggleGroup, createTraitSelect } from "../../core/controls";
import { h } from "../../core/dom";
import { getStudentLabel } from "../../core/student-names";
import type { Context, Traits } from "./types";

const MODE_OPTIONS: [Traits["mode"], string][] = [
  ["share", "Share of readers"],
  ["contrast", "High against low scorers"],
  ["weight", "Weight on the score"],
  ["students", "One or two students"],
];
const SORT_OPTIONS: [Traits["sort"], string][] = [
  ["score", "Sort by score"],
  ["pattern", "Sort by pattern"],
  ["amount", "Sort by amount"],
  ["student", "Sort by id"],
];
const OPTIONS_REQUIRING_SCORES = ["contrast", "weight", "score"];

/** Create two select elements, for the first two selected students. */
function createStudentSelects({ traits }: Context): HTMLSelectElement[] {
  const onchange = () =>
    traits.set({ selected: [...new Set(selects.map(({ value }) => value).filter(Boolean))] });
  const selects = ["First student", "Second student"].map((label, i) => {
    const select = h("select", "lector-control", { ariaLabel: label, title: label, onchange });
    // A thousand options render slowly, so the whole class is listed only while in use.
    const updateOptions = (includeAll: boolean) => {
      const currentIds = traits.get("selected").slice(i, i + 1);
      const ids = includeAll ? traits.get("_students") : currentIds;
      const createOption = (value: string) =>
        h("option", "", { value }, value ? getStudentLabel(traits, value) : `${label}…`);
      if (!includeAll || select.length <= ids.length)
        select.replaceChildren(...["", ...ids].map(createOption));
      select.value = currentIds[0] ?? "";
    };
    select.onpointerdown = () => updateOptions(true);
    select.onfocus = () => updateOptions(true);
    traits.watch(["selected", "mode"], () => {
      select.hidden = traits.get("mode") !== "students";
      updateOptions(select.matches(":focus"));
    });
    return select;
  });
  return selects;
}

/** Create the toolbar. `viewToggle` applies only to sections that have slides. */
export function createToolbar(context: Context): { element: HTMLElement; viewToggle: HTMLElement } {
  const { traits } = context;
  const names = traits.get("_sections").map((name): [string, string] => [name, name]);
  const sectionSelect = createTraitSelect(traits, "section", "Section", names);
  sectionSelect.addEventListener("input", () => traits.set({ span: null }));
  const filterAvailable = <V extends string>(options: [V, string][]) =>
    options.filter(
      ([value]) => traits.get("_has_scores") || !OPTIONS_REQUIRING_SCORES.includes(value),
    );
  const viewLabels = { slides: "Slides", text: "Text" };
  const viewToggle = createToggleGroup(traits, "view", viewLabels, "lector-hl-views");
  viewToggle.hidden = true;
  const modeSelect = createTraitSelect(traits, "mode", "Shading", filterAvailable(MODE_OPTIONS));
  const controls = [sectionSelect, modeSelect, ...createStudentSelects(context)];
  const sortSelect = createTraitSelect(traits, "sort", "Order", filterAvailable(SORT_OPTIONS));
  return { element: h("div", "lector-toolbar", ...controls, sortSelect, viewToggle), viewToggle };
}
