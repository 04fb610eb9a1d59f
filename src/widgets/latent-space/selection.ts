import { copyBuffer } from "../../core/rpc-client";
import { formatNumber, loadColumn } from "./data";
import type { Client, Column, Difference, Store } from "./types";

const MAX_DIFFERENCES = 40;
const Z_95 = 1.959964;

/** The `selection` trait, accessed by index in `_students`. */
export class StudentSelection {
  constructor(private readonly traits: Store) {}

  get mask(): Uint8Array {
    return new Uint8Array(copyBuffer(this.traits.get("selection")));
  }

  get size(): number {
    return this.mask.reduce((sum, value) => sum + value, 0);
  }

  selectStudents(students: number[], isAdditive = false): void {
    const mask = isAdditive ? this.mask : this.mask.fill(0);
    for (const student of students) mask[student] = 1;
    this.saveMask(mask);
  }

  toggleStudent(student: number): void {
    const { mask } = this;
    this.saveMask(mask.with(student, mask[student] ? 0 : 1));
  }

  private saveMask(mask: Uint8Array): void {
    this.traits.set({ selection: new DataView(mask.buffer) });
  }
}

interface RankedColumn extends Column {
  /** The indices of the students who have a value. */
  validIndices: number[];
  ranks: Map<number, number>;
}

/** Compute `_differences` as Python's `compare_group` does, for a report, which has no kernel. */
export function bindLocalComparison(traits: Store, rpc: Client, selection: StudentSelection): void {
  const columns = new Map<string, Promise<RankedColumn>>();
  const loadRankedColumn = ([name]: [string, string]) => {
    const column = columns.get(name) ?? loadColumn(rpc, name).then(rankColumn);
    columns.set(name, column);
    return column;
  };
  traits.watch(["selection", "_columns"], async () => {
    const entries = traits.get("_columns");
    const rankedColumns = selection.size ? await Promise.all(entries.map(loadRankedColumn)) : [];
    const { mask } = selection;
    const getEffectSize = ({ rank }: Difference) => Math.round(1e9 * Math.abs(rank - 0.5));
    const rows = rankedColumns.flatMap((column) => computeDifference(column, mask) ?? []);
    rows.sort((a, b) => getEffectSize(b) - getEffectSize(a));
    traits.set({ _differences: rows.slice(0, MAX_DIFFERENCES) });
  });
}

/** Map each value to its midrank in the class, scaled from 0 to 1. */
function rankColumn(column: Column): RankedColumn {
  const validIndices = [...column.values.keys()].filter((i) => !Number.isNaN(column.values[i]));
  const sorted = column.values.filter((value) => !Number.isNaN(value)).sort();
  const ranks = new Map<number, number>();
  let first = 0;
  sorted.forEach((value, last) => {
    if (value !== sorted[first]) first = last;
    ranks.set(value, (first + last + 1) / 2 / sorted.length);
  });
  return { ...column, validIndices, ranks };
}

function computeDifference(column: RankedColumn, mask: Uint8Array): Difference | undefined {
  const { name, values, letters, validIndices, ranks } = column;
  const group = validIndices.filter((student) => mask[student]);
  if (!group.length) return undefined;
  const computeMean = (students: number[], transform: (value: number) => number) =>
    students.reduce((sum, student) => sum + transform(values[student] as number), 0) /
    students.length;
  const getRank = (value: number) => ranks.get(value) as number;
  const formatMean = (students: number[]) => {
    const value = computeMean(students, Number);
    return letters[Math.round(value)] ?? formatNumber(value);
  };
  const rankVariance = computeMean(validIndices, (value) => (getRank(value) - 0.5) ** 2);
  const populationCorrection =
    (validIndices.length - group.length) / Math.max(1, validIndices.length - 1);
  const standardError = Math.sqrt((rankVariance / group.length) * populationCorrection);
  const nullHalfWidth = Math.min(0.5, Z_95 * standardError);
  return {
    name,
    group: formatMean(group),
    everyone: formatMean(validIndices),
    rank: computeMean(group, getRank),
    chance: nullHalfWidth,
  };
}
