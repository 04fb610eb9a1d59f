import { h } from "../../core/dom";
import { toPercent } from "../../core/format";
import { addAt, getBinIndex, getMax } from "../../core/math";
import { computeNiceStep, formatNumber } from "./data";
import type { Column, Store, Traits } from "./types";

const BIN_COUNT = 25;

/** Return the `score_range` trait in the column's units, rounded to single precision. */
export function getScoreLimits(traits: Store, { letters }: Column): number[] | undefined {
  const range = traits.get("score_range");
  return range?.map((end) => (typeof end === "string" ? letters.indexOf(end) : Math.fround(end)));
}

/** Create a histogram of the scores or grades above a range slider. */
export function createScoreFilter(traits: Store, column: Column): HTMLElement {
  const { name, letters } = column;
  const values = column.values.filter((value) => !Number.isNaN(value)).sort();
  const [min = 0, max = 0] = [values[0], values.at(-1)];
  const step = letters.length ? 1 : computeNiceStep(max - min, 120);
  const [first, last] = [Math.floor(min / step), Math.ceil(max / step)];
  const toFraction = (value: number) => (value / step - first) / (last - first || 1);

  const counts = new Uint32Array(letters.length || BIN_COUNT);
  const getBin = (value: number) => getBinIndex(toFraction(value), counts.length);
  for (const value of values) addAt(counts, getBin(value), 1);
  const getHeight = (count: number) => toPercent(count && 0.06 + (0.94 * count) / getMax(counts));
  const bars = [...counts].map((count) => h("i", "", { style: { height: getHeight(count) } }));

  const properties = { type: "range", min: `${first}`, max: `${last}` };
  const thumbs = ["Lowest", "Highest"].map((boundName) =>
    h("input", "", { ...properties, ariaLabel: `${boundName} ${name}` }),
  );
  thumbs.forEach((thumb, movedIndex) => {
    thumb.oninput = () => {
      const ticks = thumbs.map((input) => input.valueAsNumber);
      const [low = 0, high = 0] =
        (ticks[0] ?? 0) > (ticks[1] ?? 0) ? ticks.fill(ticks[movedIndex] ?? 0) : ticks;
      const toValue = (tick: number) => letters[tick] ?? Number((tick * step).toPrecision(12));
      const range = [low, high].map(toValue);
      const isFullRange = low === first && high === last;
      traits.set({ score_range: isFullRange ? null : (range as Traits["score_range"]) });
    };
  });

  const rangeLabel = h("span", "lector-note");
  traits.watch(["score_range"], () => {
    const [low = first * step, high = last * step] = getScoreLimits(traits, column) ?? [];
    const texts = [low, high].map((limit) => letters[limit] ?? formatNumber(limit));
    thumbs.forEach((thumb, index) => {
      const value = Math.round((index ? high : low) / step);
      Object.assign(thumb, { value, ariaValueText: texts[index] });
    });
    rangeLabel.textContent = texts.join(" – ");
    const [firstBin, lastBin] = [getBin(low), getBin(high)];
    bars.forEach((bar, i) => {
      bar.classList.toggle("lector-out-of-range", i < firstBin || i > lastBin);
    });
  });
  const heading = h("span", "lector-heading lector-clip", name);
  const header = h("div", "lector-space-between", heading, rangeLabel);
  const histogram = h("div", "lector-histogram", ...bars);
  return h("div", "lector-filter", header, histogram, h("div", "lector-thumbs", ...thumbs));
}
