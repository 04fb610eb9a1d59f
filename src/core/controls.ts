import { h, type Properties } from "./dom";
import type { TraitStore } from "./trait-store";

export function createButton(label: string, properties: Properties<HTMLButtonElement>) {
  return h("button", "lector-control", properties, label);
}

/** Create a button that sets trait `name` to `value`, and is pressed while it has that value. */
export function createToggleButton<T extends object, K extends keyof T & string>(
  traits: TraitStore<T>,
  name: K,
  value: T[K],
  label: string,
): HTMLButtonElement {
  const onclick = () => traits.set({ [name]: value } as unknown as Partial<T>);
  const button = createButton(label, { onclick });
  traits.watch([name], () => {
    button.ariaPressed = String(traits.get(name) === value);
  });
  return button;
}

/** Create a toggle button for each value of trait `name` that has a label in `labels`. */
export function createToggleGroup<T extends object, K extends keyof T & string>(
  traits: TraitStore<T>,
  name: K,
  labels: Record<T[K] & string, string>,
  className = "",
): HTMLElement {
  const entries = Object.entries(labels) as [T[K], string][];
  const buttons = entries.map(([value, label]) => createToggleButton(traits, name, value, label));
  return h("span", `lector-button-group ${className}`, ...buttons);
}

/** Create a select element that is bound to trait `name`. */
export function createTraitSelect<T extends object, K extends keyof T & string>(
  traits: TraitStore<T>,
  name: K,
  label: string,
  options: [value: T[K], text: string][],
): HTMLSelectElement {
  const onchange = () =>
    traits.set({ [name]: options[select.selectedIndex]?.[0] } as unknown as Partial<T>);
  const select = h("select", "lector-control", { ariaLabel: label, title: label, onchange });
  for (const [, text] of options) select.append(h("option", "", text));
  traits.watch([name], () => {
    select.selectedIndex = options.findIndex(([value]) => value === traits.get(name));
  });
  return select;
}
