import { h } from "../../core/dom";
import { formatCount } from "../../core/format";
import { createColorRamp, createSwatch } from "../../core/legend";
import { getMax } from "../../core/math";
import { copyBuffer } from "../../core/rpc-client";
import type { Section } from "./section";
import type { WeightsResponse } from "./types";

/** The shading of one copy of the text: a value from −1 to 1 per word, and a color per sign. */
export interface ShadedColumn {
  values: Float64Array;
  positiveColor: string;
  negativeColor: string;
  student?: string;
}

export interface Shading {
  columns: ShadedColumn[];
  legend: HTMLElement[];
  note: string;
  /** Whether `note` is shown as a warning. */
  isWarning?: boolean;
  describeWord(word: number): string[];
}

const AMBER = "var(--amber)";
const DIVERGING_COLORS = { positiveColor: "var(--blue)", negativeColor: "var(--red)" };
const SEQUENTIAL_COLORS = { positiveColor: AMBER, negativeColor: AMBER };
const STUDENT_COLORS = [AMBER, "var(--green)"];

const formatShare = (share = 0) => `${Math.round(100 * share)}%`;
export const formatNumber = (value = 0) =>
  value.toLocaleString("en", { maximumSignificantDigits: 3 });
const getMaxMagnitude = (values: Float64Array) => getMax(values.map(Math.abs));
const normalizeValues = (values: Float64Array, scaleMax: number) =>
  values.map((value) => value / (scaleMax || 1));
const applyOpacity = (color: string) => `color-mix(in srgb, ${color} var(--opacity), transparent)`;

function createDivergingRamp(low: string, high: string): HTMLElement {
  const style = {
    "--negative-color": applyOpacity(DIVERGING_COLORS.negativeColor),
    "--color": applyOpacity(DIVERGING_COLORS.positiveColor),
  };
  return h("span", "", low, h("span", "lector-ramp lector-hl-diverging", { style }), high);
}

/** Return a shading with no color, and `note` as the reason. */
export function createEmptyShading(section: Section, note: string, isWarning = true): Shading {
  const columns = [{ values: new Float64Array(section.wordCount), ...DIVERGING_COLORS }];
  return { columns, legend: [], note, isWarning, describeWord: () => [] };
}

function shadeByShare(section: Section, selected: string[]): Shading {
  const rows = selected.length ? section.getRows(selected) : [...section.students.keys()];
  if (!rows.length) {
    const scope = selected.length ? "selected " : "";
    return createEmptyShading(section, `Nobody ${scope}highlighted this section.`);
  }
  const shares = section.computeWordShares(rows);
  const scaleMax = Math.min(1, Math.ceil(10 * getMaxMagnitude(shares)) / 10);
  const groupLabel = formatCount(rows.length, selected.length ? "selected student" : "student");
  return {
    columns: [{ values: normalizeValues(shares, scaleMax), ...SEQUENTIAL_COLORS }],
    legend: [createColorRamp("0%", formatShare(scaleMax), applyOpacity(AMBER))],
    note: `Share of the ${groupLabel} who highlighted in this section.`,
    describeWord: (word) => {
      const count = Math.round((shares[word] ?? 0) * rows.length);
      return [`${count} of ${groupLabel} (${formatShare(shares[word])})`];
    },
  };
}

/** Split the rows into high and low scorers as evenly as possible, without splitting ties. */
function splitByScore(section: Section, selected: string[]): [number[], number[]] {
  const { scores } = section;
  const selectedRows = new Set(section.getRows(selected));
  const scoredRows = section.getSortedRows("score").filter((row) => !Number.isNaN(scores[row]));
  const sortedRows = scoredRows.filter((row) => !selected.length || selectedRows.has(row));
  const getImbalance = (split: number) => Math.abs(2 * split - sortedRows.length);
  let bestSplit = 0;
  for (let split = 1; split < sortedRows.length; split++) {
    const scoresDiffer = scores[sortedRows[split] ?? 0] !== scores[sortedRows[split - 1] ?? 0];
    if (scoresDiffer && getImbalance(split) < getImbalance(bestSplit)) bestSplit = split;
  }
  return [sortedRows.slice(0, bestSplit), sortedRows.slice(bestSplit)];
}

function shadeByContrast(section: Section, selected: string[]): Shading {
  const [highRows, lowRows] = splitByScore(section, selected);
  if (!highRows.length) {
    const requirement = "This needs students with highlights and different scores in this section.";
    const note = selected.length ? `Too few selected students. ${requirement}` : requirement;
    return createEmptyShading(section, note);
  }
  const highShares = section.computeWordShares(highRows);
  const lowShares = section.computeWordShares(lowRows);
  const differences = highShares.map((share, word) => share - (lowShares[word] ?? 0));
  // Full color needs at least four standard errors, so that noise stays pale.
  const standardError = 0.5 * Math.sqrt(1 / highRows.length + 1 / lowRows.length);
  const scaleMax = Math.min(1, Math.max(getMaxMagnitude(differences), 4 * standardError));
  const maxLabel = `${Math.round(100 * scaleMax)} points more`;
  const threshold = formatNumber(section.scores[highRows.at(-1) ?? 0]);
  const highGroup = `${highRows.length} who scored ${threshold} or more`;
  const scope = selected.length ? "Selected students: " : "";
  const hasTooFew = 4 * standardError > 1; // even a 100-point difference could be chance
  const caveat = hasTooFew
    ? "Too few to tell a difference from chance."
    : "Pale differences may be chance.";
  return {
    columns: [{ values: normalizeValues(differences, scaleMax), ...DIVERGING_COLORS }],
    legend: [createDivergingRamp(`Low scorers ${maxLabel}`, `High scorers ${maxLabel}`)],
    note: `${scope}${highGroup} against ${lowRows.length} below. ${caveat}`,
    isWarning: hasTooFew,
    describeWord: (word) => [
      `${formatShare(highShares[word])} of high scorers`,
      `${formatShare(lowShares[word])} of low scorers`,
    ],
  };
}

export function shadeByWeight(response: WeightsResponse, selected: string[]): Shading {
  const weights = Float64Array.from(new Float32Array(copyBuffer(response.weights)));
  const scaleMax = getMaxMagnitude(weights);
  const maxText = formatNumber(scaleMax);
  const verdict = response.beats_chance
    ? "Each word's weight on the predicted score. The model beats chance, but shows no cause."
    : "Highlights predict this section's scores no better than chance. Read these weights as noise.";
  return {
    columns: [{ values: normalizeValues(weights, scaleMax), ...DIVERGING_COLORS }],
    legend: [createDivergingRamp(`Lower score −${maxText}`, `+${maxText} Higher score`)],
    note: selected.length ? `${verdict} Weights come from the whole class.` : verdict,
    isWarning: !response.beats_chance,
    describeWord: (word) => [`Weight on the predicted score: ${formatNumber(weights[word])}`],
  };
}

function shadeByStudent(section: Section, selected: string[]): Shading {
  if (!selected.length) {
    const note = "Choose one student or two, from the menus or in the heatmap.";
    return createEmptyShading(section, note);
  }
  const columns = selected.slice(0, 2).map((student, i) => {
    const color = STUDENT_COLORS[i] ?? AMBER;
    const values = section.computeWordShares(section.getRows([student]));
    return { values, positiveColor: color, negativeColor: color, student };
  });
  const formatLabel = (student: string) => {
    const [row] = section.getRows([student]);
    const details = row === undefined ? ["no highlights"] : describeStudent(section, row);
    return [section.getLabel(student), ...details].join(" · ");
  };
  return {
    columns,
    legend: columns.map(({ student, positiveColor }) =>
      createSwatch(formatLabel(student), applyOpacity(positiveColor)),
    ),
    note: selected.length > 2 ? `The first two of ${formatCount(selected.length, "student")}.` : "",
    describeWord: (word) =>
      columns.map(
        ({ student, values }) =>
          `${section.getLabel(student)}: ${values[word] ? "" : "not "}highlighted`,
      ),
  };
}

/** The shading modes that need no request. */
export const SHADERS = { share: shadeByShare, contrast: shadeByContrast, students: shadeByStudent };

/** Format a row's score and number of highlighted words. */
export function describeStudent(section: Section, row: number): string[] {
  const countText = `${formatCount(section.highlightCounts[row] ?? 0, "word")} highlighted`;
  const score = section.scores[row];
  return Number.isNaN(score) ? [countText] : [`score ${formatNumber(score)}`, countText];
}
