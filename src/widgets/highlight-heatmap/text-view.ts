import { h, observeResize } from "../../core/dom";
import { clamp } from "../../core/math";
import type { ShadedColumn } from "./shading";
import type { Block, IndexRange, Segment } from "./types";

/** Blocks within this many pixels of the viewport are rendered and shaded. */
const RENDER_MARGIN = 200;

interface Row {
  block: Block;
  element: HTMLElement;
  /** The segments of each rendered column. */
  segmentsByColumn: Segment[][];
}

/** The text or the slides, in one or two columns. Only blocks near the viewport are shaded. */
export class TextView {
  readonly element = h("div", "lector-hl-text-view", {
    role: "document",
    ariaLabel: "The section",
  });
  private rows = new Map<Element, Row>();
  private readonly activeRows = new Set<Row>();
  private readonly observer: IntersectionObserver;
  private columns: ShadedColumn[] = [];
  private passage: IndexRange | null = null;

  constructor(signal: AbortSignal, onScroll: (visibleRange: IndexRange) => void) {
    const notifyScroll = () => onScroll(this.getVisibleRange());
    const onIntersection = (entries: IntersectionObserverEntry[]) => {
      for (const { target, isIntersecting } of entries) {
        const row = this.rows.get(target);
        if (row && isIntersecting) this.activateRow(row);
        else if (row) this.deactivateRow(row);
      }
      notifyScroll();
    };
    const options = { root: this.element, rootMargin: `${RENDER_MARGIN}px` };
    this.observer = new IntersectionObserver(onIntersection, options);
    this.element.onscroll = notifyScroll;
    observeResize(this.element, signal, notifyScroll);
    signal.addEventListener("abort", () => this.observer.disconnect());
  }

  showBlocks(blocks: Block[]): void {
    this.observer.disconnect();
    this.activeRows.clear();
    this.rows = new Map();
    const page = h("div", "lector-hl-page");
    for (const block of blocks) {
      const style = { "--estimated-height": block.estimatedHeight };
      const placeholder = h("div", "", { dir: "auto" }, block.plainText);
      const element = h("div", block.className, { style }, placeholder);
      this.rows.set(element, { block, element, segmentsByColumn: [] });
      this.observer.observe(element);
      page.append(element);
    }
    this.element.replaceChildren(page);
    this.element.scrollTop = 0;
  }

  setShading(columns: ShadedColumn[], passage: IndexRange | null): void {
    const needsReflow = this.columns.length > 0 && columns.length !== this.columns.length;
    const [anchorWord] = needsReflow ? this.getVisibleRange() : [0];
    [this.columns, this.passage] = [columns, passage];
    this.element.dataset.columns = String(columns.length);
    for (const row of this.activeRows) this.renderRow(row);
    if (anchorWord) this.scrollToWord(anchorWord, 0);
  }

  /** Scroll `word` to `viewportFraction` of the viewport's height. */
  scrollToWord(word: number, viewportFraction: number): void {
    const rows = [...this.rows.values()];
    const index = rows.findIndex(({ block }) => word < block.words[1]);
    const row = rows[index];
    if (!row || !this.element.clientHeight) return;
    // Distant blocks have estimated heights. Render those just above, or the word would shift.
    let remainingHeight = this.element.clientHeight + RENDER_MARGIN;
    for (const previous of rows.slice(0, index + 1).reverse()) {
      if (remainingHeight <= 0) break;
      this.activateRow(previous);
      this.observer.unobserve(previous.element); // forces a new intersection entry
      this.observer.observe(previous.element);
      if (previous !== row) remainingHeight -= previous.element.offsetHeight;
    }
    const [first, stop] = row.block.words;
    const box = row.element.getBoundingClientRect();
    const viewport = this.element.getBoundingClientRect();
    const top = box.top + (box.height * (word - first)) / (stop - first);
    this.element.scrollTop += top - viewport.top - viewportFraction * viewport.height;
  }

  /** Return the visible words, assuming that they are evenly spaced down each block. */
  getVisibleRange(): IndexRange {
    const viewport = this.element.getBoundingClientRect();
    let [start, end] = [Number.POSITIVE_INFINITY, 0];
    for (const { element, block } of this.activeRows) {
      const { top, bottom, height } = element.getBoundingClientRect();
      if (bottom <= viewport.top || top >= viewport.bottom) continue;
      const [first, stop] = block.words;
      const getWordAt = (y: number) => first + (stop - first) * clamp((y - top) / height, 0, 1);
      start = Math.min(start, getWordAt(viewport.top));
      end = Math.max(end, getWordAt(viewport.bottom));
    }
    return [Math.min(start, end), end];
  }

  /** Whether any word of the selected passage is visible. */
  isPassageVisible(): boolean {
    const viewport = this.element.getBoundingClientRect();
    const [start, end] = this.passage ?? [0, 0];
    const isVisible = ({ element, word }: Segment) => {
      if (word < start || word >= end) return false;
      const { top, bottom } = element.getBoundingClientRect();
      return bottom > viewport.top && top < viewport.bottom;
    };
    return [...this.activeRows].some((row) => row.segmentsByColumn[0]?.some(isVisible));
  }

  private activateRow(row: Row): void {
    if (this.activeRows.has(row)) return;
    this.activeRows.add(row);
    row.element.classList.add("lector-hl-active");
    this.renderRow(row);
  }

  private deactivateRow(row: Row): void {
    this.activeRows.delete(row);
    row.element.classList.remove("lector-hl-active");
  }

  private renderRow(row: Row): void {
    for (const [i, column] of this.columns.entries()) {
      const segments = row.segmentsByColumn[i];
      if (segments) {
        this.colorSegments(segments, column);
        continue;
      }
      row.segmentsByColumn[i] = [];
      const container =
        row.element.children[i] ?? row.element.appendChild(h("div", "", { dir: "auto" }));
      row.block.render(container as HTMLElement, (rendered) => {
        row.segmentsByColumn[i] = rendered;
        const current = this.columns[i];
        if (current) this.colorSegments(rendered, current);
      });
    }
  }

  private colorSegments(segments: Segment[], column: ShadedColumn): void {
    const { values, positiveColor, negativeColor } = column;
    const [start, end] = this.passage ?? [0, 0];
    for (const { element, word, nextWord } of segments) {
      const [a, b] = [values[word] ?? 0, values[nextWord] ?? 0];
      const opacity = a * b > 0 ? Math.min(Math.abs(a), Math.abs(b)).toFixed(2) : "";
      const color = a > 0 ? positiveColor : negativeColor;
      element.style.backgroundColor =
        opacity && `color-mix(in srgb, ${color} calc(${opacity} * var(--opacity)), transparent)`;
      element.classList.toggle("lector-hl-selected", word >= start && nextWord < end);
    }
  }
}
