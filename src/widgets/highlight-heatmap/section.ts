import { addAt } from "../../core/math";
import { copyBuffer } from "../../core/rpc-client";
import type { IndexRange, SectionResponse, Traits } from "./types";

/** One section's words and highlights. It has a row for each student who highlighted in it. */
export class Section {
  readonly wordCount: number;
  readonly students: string[];
  readonly scores: Float64Array;
  /** The number of words that each row highlighted. */
  readonly highlightCounts: Float64Array;
  readonly slides: SectionResponse["slides"];
  private readonly characters: string[];
  private readonly wordOffsets: Uint32Array;
  private readonly runs: Uint32Array;
  private readonly rowsById: Map<string, number>;

  constructor(
    readonly name: string,
    response: SectionResponse,
    studentIds: string[],
    /** Return the text that displays the student with this id. */
    readonly getLabel: (id: string) => string,
  ) {
    this.characters = [...response.text]; // by code point, to match Python's offsets
    this.wordOffsets = new Uint32Array(copyBuffer(response.words));
    this.wordCount = this.wordOffsets.length / 2;
    const studentIndices = new Uint32Array(copyBuffer(response.students));
    this.students = Array.from(studentIndices, (index) => studentIds[index] ?? "");
    this.rowsById = new Map(this.students.map((id, row) => [id, row]));
    this.scores = new Float64Array(copyBuffer(response.scores));
    this.runs = new Uint32Array(copyBuffer(response.runs));
    this.slides = response.slides;
    this.highlightCounts = this.countHighlightedWords([0, this.wordCount]);
  }

  getWordStart(word: number): number {
    return this.wordOffsets[2 * word] ?? this.characters.length;
  }

  getWordEnd(word: number): number {
    return this.wordOffsets[2 * word + 1] ?? 0;
  }

  getText(start: number, end?: number): string {
    return this.characters.slice(start, end).join("");
  }

  /** Convert a range of words to a range of characters. */
  toCharacterRange([first, stop]: IndexRange): IndexRange {
    return [this.getWordStart(first), this.getWordEnd(stop - 1)];
  }

  formatQuote(words: IndexRange, maxLength: number): string {
    const [start, end] = this.toCharacterRange(words);
    const text = this.getText(start, Math.min(end, start + maxLength)).replace(/\s+/g, " ");
    return end - start > maxLength ? `${text}…` : text;
  }

  /** Return the range of words that the characters in `span` overlap, or null. */
  toWordRange(span: IndexRange | null): IndexRange | null {
    if (!span) return null;
    const first = this.findFirstWord((word) => this.getWordEnd(word) > span[0]);
    const stop = this.findFirstWord((word) => this.getWordStart(word) >= span[1]);
    return first < stop ? [first, stop] : null;
  }

  /** Binary search for the first word that satisfies `predicate`, which must be monotonic. */
  findFirstWord(predicate: (word: number) => boolean): number {
    let [low, high] = [0, this.wordCount];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (predicate(middle)) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  getRows(students: string[]): number[] {
    return students.flatMap((id) => this.rowsById.get(id) ?? []);
  }

  forEachRun(callback: (row: number, first: number, stop: number) => void): void {
    const { runs } = this;
    for (let i = 0; i < runs.length; i += 3)
      callback(runs[i] ?? 0, runs[i + 1] ?? 0, runs[i + 2] ?? 0);
  }

  /** Return, for each word, the fraction of `rows` that highlighted it. */
  computeWordShares(rows: number[]): Float64Array {
    const rowMask = new Uint8Array(this.students.length);
    for (const row of rows) rowMask[row] = 1;
    const deltas = new Float64Array(this.wordCount);
    this.forEachRun((row, first, stop) => {
      if (!rowMask[row]) return;
      addAt(deltas, first, 1);
      if (stop < deltas.length) addAt(deltas, stop, -1);
    });
    let count = 0;
    return deltas.map((delta) => {
      count += delta;
      return count / (rows.length || 1);
    });
  }

  /** Return, for each row, the number of highlighted words in a range. */
  countHighlightedWords([rangeStart, rangeStop]: IndexRange): Float64Array {
    const counts = new Float64Array(this.students.length);
    this.forEachRun((row, first, stop) => {
      addAt(counts, row, Math.max(0, Math.min(stop, rangeStop) - Math.max(first, rangeStart)));
    });
    return counts;
  }

  /** Return the rows in descending order of `sort`. Rows with no score come last. */
  getSortedRows(sort: Exclude<Traits["sort"], "pattern">): number[] {
    const rows = [...this.students.keys()];
    if (sort === "student") return rows;
    const values = sort === "score" ? this.scores : this.highlightCounts;
    const sortKeys = values.map((value) => (Number.isNaN(value) ? -Number.MAX_VALUE : value));
    return rows.sort((a, b) => (sortKeys[b] ?? 0) - (sortKeys[a] ?? 0));
  }
}
