import { h } from "./dom";

const PALETTE = ["amber", "blue", "green", "purple", "red"];

/** Return the CSS color of the category at `index`. */
export function getCategoryColor(index: number): string {
  return `var(--${PALETTE[index % PALETTE.length]})`;
}

export function createSwatch(label: string, color: string, title = ""): HTMLElement {
  const patch = h("span", "lector-swatch", { style: { "--color": color } });
  return h("span", "", { title }, patch, label);
}

export function createColorRamp(low: string, high: string, color: string): HTMLElement {
  return h("span", "", low, h("span", "lector-ramp", { style: { "--color": color } }), high);
}
