import { h, setChildren } from "../../core/dom";
import { toPercent } from "../../core/format";
import { getBinIndex } from "../../core/math";

const TICK_STEPS = [1, 2, 5, 10, 15, 20, 30, 60, 100, 200, 500];
const NAME_SPACING = 12;

/** Label an axis of equal cells with as many round `values` as fit. */
export function renderTicks(
  axis: HTMLElement,
  side: "left" | "top",
  values: number[],
  formatLabel: (index: number) => string = (index) => String(values[index]),
): void {
  const maxLabelLength = formatLabel(values.length - 1).length;
  const maxTickCount =
    side === "left" ? axis.clientWidth / (7 * maxLabelLength + 14) : axis.clientHeight / 18;
  const step = TICK_STEPS.find((candidate) => values.length / candidate <= maxTickCount) ?? 1000;
  const createLabel = (index: number) => {
    const style = { [side]: toPercent((index + 0.5) / values.length) };
    return h("span", "", { style }, formatLabel(index));
  };
  setChildren(axis, ...values.map((value, index) => value % step === 0 && createLabel(index)));
}

/** Label a horizontal axis of equal cells with as many of `names` as fit, rotated. */
export function renderNameTicks(axis: HTMLElement, names: string[]): void {
  const step = Math.ceil((NAME_SPACING * names.length) / Math.max(1, axis.clientWidth));
  const createLabel = (name: string, index: number) => {
    const style = { left: toPercent((index + 0.5) / names.length) };
    return h("span", "lector-clip lector-name-tick", { style, title: name }, name);
  };
  setChildren(axis, ...names.map((name, index) => index % step === 0 && createLabel(name, index)));
}

/** Return the column and row under the pointer, in a grid that fills the element `grid`. */
export function getCellAt(event: MouseEvent, grid: Element, columnCount: number, rowCount: number) {
  const { left, top, width, height } = grid.getBoundingClientRect();
  const column = getBinIndex((event.clientX - left) / width, columnCount);
  return { column, row: getBinIndex((event.clientY - top) / height, rowCount) };
}
