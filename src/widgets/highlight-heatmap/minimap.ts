import { createSvgElement, h } from "../../core/dom";
import { toPercent } from "../../core/format";
import type { ShadedColumn } from "./shading";
import type { IndexRange } from "./types";

const MAX_BINS = 400;

/** Position `element` over a range of a section's `total` words, or hide it if `words` is null. */
export function positionOverWords(element: HTMLElement, words: IndexRange | null, total: number) {
  element.hidden = !words;
  if (!words) return;
  element.style.left = toPercent(words[0] / total);
  element.style.width = toPercent((words[1] - words[0]) / total);
}

/** Return each bin's mean of `max(0, sign * value)`. */
function computeBinMeans(values: Float64Array, sign: number): number[] {
  const binCount = Math.min(MAX_BINS, values.length);
  const getBoundary = (bin: number) => Math.floor((bin * values.length) / binCount);
  return Array.from({ length: binCount }, (_, bin) => {
    const binValues = values.subarray(getBoundary(bin), getBoundary(bin + 1));
    return binValues.reduce((sum, value) => sum + Math.max(0, sign * value), 0) / binValues.length;
  });
}

/** A step chart of the whole section's shading, with an outline around the visible range. */
export class Minimap {
  readonly viewport = h("div", "lector-hl-viewport");
  readonly element = h("div", "lector-hl-minimap", { title: "Drag to move through the section" });
  private readonly svg = createSvgElement("svg", { preserveAspectRatio: "none" });

  constructor() {
    this.element.append(this.svg, this.viewport);
  }

  /** Negative values, or a second student's values, are drawn below the baseline. */
  draw([first, second]: ShadedColumn[]): void {
    if (!first) return;
    const upperBins = computeBinMeans(first.values, 1);
    const lowerBins = computeBinMeans((second ?? first).values, second ? 1 : -1);
    const maxValue = Math.max(...upperBins, ...lowerBins) || 1;
    const depth = lowerBins.some(Boolean) ? 1 : 0;
    const createStepPath = (bins: number[], sign: number, color: string) => {
      const steps = bins.map((value) => `V${((sign * value) / maxValue).toFixed(3)}h1`);
      const path = createSvgElement("path", { d: `M0 0${steps.join("")}V0z` });
      path.style.fill = color;
      return path;
    };
    this.svg.setAttribute("viewBox", `0 -1 ${upperBins.length} ${1 + depth}`);
    const lowerPath = createStepPath(lowerBins, 1, (second ?? first).negativeColor);
    this.svg.replaceChildren(createStepPath(upperBins, -1, first.positiveColor), lowerPath);
  }
}
