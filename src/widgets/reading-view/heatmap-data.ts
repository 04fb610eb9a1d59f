import { addAt } from "../../core/math";
import { copyBuffer } from "../../core/rpc-client";
import { type Grades, PERIODS, type Traits } from "./types";

/** A sparse array of periods × students × columns. */
export interface SparseCells {
  /** Uint32 indices in that array. */
  cells: DataView;
  /** Float32, one per index. */
  values: DataView;
  columnCount: number;
  /** The number of leading columns that count in `reach`. */
  countedColumnCount: number;
}

/** Each student's value in each column (a page, a material or a week), in one period. */
export class HeatmapData {
  readonly columnCount: number;
  readonly studentTotals: Float64Array;
  readonly columnTotals: Float64Array;
  /** The number of students with a cell in each column. */
  readonly studentCounts: Uint32Array;
  /** The number of columns in which each student has a cell. */
  readonly reach: Uint32Array;
  /** The 95th percentile of the whole class, so that colors mean the same for any selection. */
  readonly percentile95: number;
  private readonly values: Float32Array;
  private readonly cellMask: Uint8Array;

  /** Only the students at `includedIndices` contribute to `columnTotals` and `studentCounts`. */
  constructor(
    sparse: SparseCells,
    period: Traits["period"],
    studentCount: number,
    readonly includedIndices: number[],
  ) {
    const { columnCount } = sparse;
    this.columnCount = columnCount;
    this.values = new Float32Array(studentCount * columnCount);
    this.cellMask = new Uint8Array(studentCount * columnCount);
    this.studentTotals = new Float64Array(studentCount);
    this.reach = new Uint32Array(studentCount);
    this.columnTotals = new Float64Array(columnCount);
    this.studentCounts = new Uint32Array(columnCount);

    const values = new Float32Array(copyBuffer(sparse.values));
    const includedSet = new Set(includedIndices);
    const offset = PERIODS.indexOf(period) * this.values.length;
    for (const [i, position] of new Uint32Array(copyBuffer(sparse.cells)).entries()) {
      const [cell, value] = [position - offset, values[i] ?? 0];
      if (cell < 0 || cell >= this.values.length) continue;
      const [student, column] = [Math.floor(cell / columnCount), cell % columnCount];
      this.values[cell] = value;
      this.cellMask[cell] = 1;
      addAt(this.studentTotals, student, value);
      if (column < sparse.countedColumnCount) addAt(this.reach, student, 1);
      if (!includedSet.has(student)) continue;
      addAt(this.columnTotals, column, value);
      addAt(this.studentCounts, column, 1);
    }
    const positiveValues = this.values.filter((value) => value > 0).sort();
    this.percentile95 = positiveValues[Math.floor(0.95 * positiveValues.length)] ?? 0;
  }

  getValue(student: number, column: number): number {
    return this.values[student * this.columnCount + column] ?? 0;
  }

  /** Whether the cell is listed. A page that was on screen may have no measured time. */
  hasCell(student: number, column: number): boolean {
    return this.cellMask[student * this.columnCount + column] === 1;
  }

  isActive(student: number): boolean {
    return Boolean(this.reach[student] || this.studentTotals[student]);
  }

  /** Return `indices` in descending order of `order`. Students with no grade come last. */
  sortStudents(indices: number[], order: Traits["order"], grades: Grades | null): number[] {
    const students = [...indices];
    if (order === "student") return students;
    const { studentTotals: time, reach } = this;
    const sortKeys = { time, reach, grade: grades?.bar_lengths ?? [] }[order];
    return students.sort((a, b) => (sortKeys[b] ?? -1) - (sortKeys[a] ?? -1));
  }
}
