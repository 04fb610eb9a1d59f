import { addAt } from "../../core/math";
import { copyBuffer } from "../../core/rpc-client";
import type { Page } from "../../core/slides/slide-image";
import { AWAY, ELSEWHERE, type MinutesResponse } from "./types";

/** Each student's page in each minute of a lecture. */
export class LecturePositions {
  readonly pages: Page[];
  readonly clockTimes: string[];
  /** The number of students, by minutes × pages. */
  readonly counts: Uint32Array;
  private readonly positions: Int32Array;

  constructor(
    response: MinutesResponse,
    private readonly studentCount: number,
    /** The indices of the students to count. */
    readonly includedIndices: number[],
  ) {
    this.pages = response.pages;
    this.clockTimes = response.clock;
    this.positions = new Int32Array(copyBuffer(response.page_indexes));
    this.counts = new Uint32Array(this.clockTimes.length * this.pages.length);
    for (const minute of this.clockTimes.keys()) {
      for (const student of includedIndices) {
        const position = this.getPosition(minute, student);
        if (position >= 0) addAt(this.counts, minute * this.pages.length + position, 1);
      }
    }
  }

  getCount(minute: number, row: number): number {
    return this.counts[minute * this.pages.length + row] ?? 0;
  }

  getPosition(minute: number, student: number): number {
    return student < 0 ? AWAY : (this.positions[minute * this.studentCount + student] ?? AWAY);
  }

  /** Return the row with the most students, or `AWAY` if nobody is reading. */
  findModalRow(minute: number): number {
    const counts = this.pages.map((_, row) => this.getCount(minute, row));
    const maxCount = Math.max(0, ...counts);
    return maxCount ? counts.indexOf(maxCount) : AWAY;
  }

  /** Count the students by their position relative to the modal page. */
  countGroups(minute: number) {
    const modalRow = this.findModalRow(minute);
    const groups = { behind: 0, together: 0, ahead: 0, elsewhere: 0, away: 0 };
    for (const student of this.includedIndices) {
      const position = this.getPosition(minute, student);
      if (position === AWAY) groups.away++;
      else if (position === ELSEWHERE) groups.elsewhere++;
      else if (this.pages[position]?.material !== this.pages[modalRow]?.material)
        groups.elsewhere++;
      else groups[position < modalRow ? "behind" : position > modalRow ? "ahead" : "together"]++;
    }
    return groups;
  }
}
