import { formatCount } from "../../core/format";
import { copyBuffer } from "../../core/rpc-client";
import type { Page } from "../../core/slides/slide-image";
import type { JumpsResponse, Store } from "./types";

/** Counts jumps and distinct students. Jumps must be added grouped by student. */
class JumpCounter {
  studentCount = 0;
  jumpCount = 0;
  private lastStudent = -1;

  addJump(student: number): void {
    this.jumpCount++;
    if (student !== this.lastStudent) this.studentCount++;
    this.lastStudent = student;
  }

  get summary(): string {
    return `${formatCount(this.studentCount, "student")}, ${formatCount(this.jumpCount, "jump")}`;
  }
}

export interface Route {
  start: Page;
  end: Page;
  counter: JumpCounter;
}

/** A page from which students jumped, with its routes in descending order of frequency. */
export interface JumpSource {
  start: Page;
  counter: JumpCounter;
  routes: Route[];
}

/** The jumps in one material that pass the filters. */
export class JumpCounts {
  readonly pages: Page[];
  readonly total = new JumpCounter();
  /** `routes` and `sources` are in descending order of frequency. */
  readonly routes: Route[];
  readonly sources: Map<Page, JumpSource>;

  constructor({ pages, jumps }: JumpsResponse, traits: Store) {
    const [studentMask, rows] = [computeStudentMask(traits), new Uint32Array(copyBuffer(jumps))];
    const [direction, minDistance] = [traits.get("direction"), traits.get("min_distance")];
    const routes = new Map<number, Route>();
    const sources = new Map<Page, JumpSource>();
    for (let i = 0; i < rows.length; i += 3) {
      const [student, startIndex, endIndex] = [rows[i] ?? 0, rows[i + 1] ?? 0, rows[i + 2] ?? 0];
      const isOtherDirection = direction === (endIndex < startIndex ? "forward" : "back");
      const distance = Math.abs(endIndex - startIndex);
      if (!studentMask[student] || isOtherDirection || distance < minDistance) continue;
      const [start, end] = [pages[startIndex] as Page, pages[endIndex] as Page];
      const key = startIndex * pages.length + endIndex;
      const source = sources.get(start) ?? { start, counter: new JumpCounter(), routes: [] };
      const route = routes.get(key) ?? { start, end, counter: new JumpCounter() };
      if (!route.counter.jumpCount) source.routes.push(route);
      sources.set(start, source);
      routes.set(key, route);
      for (const counter of [this.total, source.counter, route.counter]) counter.addJump(student);
    }
    for (const source of sources.values()) source.routes.sort(compareByFrequency);
    this.pages = pages;
    this.sources = new Map([...sources].sort(([, a], [, b]) => compareByFrequency(a, b)));
    // Ties keep the order of their sources, so that the listed sources have arcs.
    this.routes = [...this.sources.values()].flatMap((source) => source.routes);
    this.routes.sort(compareByFrequency);
  }

  get topSource(): JumpSource | undefined {
    return this.sources.values().next().value;
  }
}

function compareByFrequency(
  { counter: a }: Route | JumpSource,
  { counter: b }: Route | JumpSource,
) {
  return b.studentCount - a.studentCount || b.jumpCount - a.jumpCount;
}

function computeStudentMask(traits: Store): boolean[] {
  const [type, types] = [traits.get("student_type"), traits.get("_types")];
  const selected = new Set(traits.get("selected"));
  return traits
    .get("_students")
    .map((id, i) => (type === null || types[i] === type) && (!selected.size || selected.has(id)));
}
