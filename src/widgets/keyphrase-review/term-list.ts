import { h, setChildren } from "../../core/dom";
import { clamp } from "../../core/math";
import type { Slide } from "../../core/slides/course-navigator";
import { createBoxMark, SlideViewer } from "../../core/slides/slide-viewer";
import type { Action, Change, Context, SlideResponse, Term } from "./types";

const ACTION_LABELS: Record<Action, string> = {
  accept: "✓ accepted",
  reject: "✕ rejected",
  rename: "renamed",
  merge: "merged",
  add: "+ added",
  pick: "✓ picked",
  pass: "",
};
/** The keys of the first ten rows. */
export const DIGIT_KEYS = [..."1234567890"];

/** A term with its saved decision. `action` never reflects a pending change. */
export interface TermRow extends Term {
  action?: Action;
  to?: string | null;
  everywhere?: boolean;
  isSaving: boolean;
}

function createListItem(row: TermRow, index: number, onclick: () => void): HTMLElement {
  const actionLabel =
    row.action && ACTION_LABELS[row.action] + (row.everywhere ? " everywhere" : "");
  const key = h("kbd", "", DIGIT_KEYS[index] ?? "·");
  const name = h("span", "lector-term-name", h("span", "", row.name), row.to && ` → ${row.to}`);
  const decision = h("span", "lector-decision", row.isSaving ? "not saved yet" : actionLabel);
  const element = h("div", "lector-term", { role: "option", onclick }, key, name, decision);
  element.dataset.action = row.isSaving ? "saving" : (row.action ?? "");
  return element;
}

/** Create the marks that highlight a term on its slide. */
function createTermMarks(row: TermRow, isSelected: boolean, onclick: () => void): HTMLElement[] {
  return row.boxes.map((box) => {
    const className = `lector-target lector-term-mark ${isSelected ? "lector-highlighted" : ""}`;
    const element = createBoxMark(box, className);
    element.dataset.action = row.action ?? "";
    return Object.assign(element, { onclick });
  });
}

/** A slide with its terms highlighted, and the list of those terms, with one selected. */
export class TermList {
  readonly viewer: SlideViewer<SlideResponse>;
  readonly list = h("div", "lector-terms", { role: "listbox", ariaLabel: "Keyphrases" });
  readonly heading = h("div", "lector-heading lector-clip");
  rows: TermRow[] = [];
  selectedIndex = 0;
  /** The handler for a click on a row or a mark. */
  onChoose = (index: number) => this.selectRow(index);
  private readonly layer = h("div");
  private displayed: { slide: Slide; offered: Term[]; added: Map<string, Term> } | undefined;
  private prompt = "";

  constructor(private readonly context: Context) {
    const { traits, course, rpc, saveQueue } = context;
    const showTerms = ({ terms }: SlideResponse, slide: Slide) => {
      if (slide !== this.displayed?.slide) this.selectedIndex = 0;
      this.displayed = { slide, offered: terms, added: new Map() };
      this.render();
    };
    const clearTerms = () => {
      this.displayed = undefined;
      setChildren(this.list);
      setChildren(this.heading);
    };
    this.viewer = new SlideViewer<SlideResponse>(course, rpc, [this.layer], showTerms, clearTerms);
    course.watch(() => void this.viewer.showCurrentSlide());
    traits.watch(["_progress"], () => this.render());
    saveQueue.watch(() => this.render());
  }

  /** Whether the current slide is displayed and a decision can be saved. */
  get isReady(): boolean {
    const { course, saveQueue } = this.context;
    return this.displayed?.slide === course.currentSlide && !saveQueue.isStalled;
  }

  saveChange(change: Omit<Change, "row">): void {
    if (this.displayed)
      this.context.saveQueue.enqueue({ row: this.displayed.slide.row, ...change });
  }

  /** The unsaved changes to the displayed slide. */
  get pendingChanges(): Change[] {
    return this.context.saveQueue.pending.filter(({ row }) => row === this.displayed?.slide.row);
  }

  selectRow(index: number): void {
    this.selectedIndex = index;
    this.render();
  }

  /** Show `prompt` instead of the heading. An empty `prompt` restores the heading. */
  setPrompt(prompt: string): void {
    this.prompt = prompt;
    this.render();
  }

  private render(): void {
    if (!this.displayed) return;
    this.rows = this.buildRows(this.displayed);
    this.selectedIndex = clamp(this.selectedIndex, 0, this.rows.length - 1);
    const items = this.rows.map((row, i) => createListItem(row, i, () => this.onChoose(i)));
    for (const [i, item] of items.entries()) item.ariaSelected = String(i === this.selectedIndex);
    const emptyNote = !items.length && h("div", "lector-note", "This slide has no keyphrases.");
    setChildren(this.list, emptyNote, ...items);
    const createMarks = (row: TermRow, i: number) =>
      createTermMarks(row, i === this.selectedIndex, () => this.onChoose(i));
    setChildren(this.layer, ...this.rows.flatMap(createMarks));
    setChildren(this.heading, ...this.createHeading(this.displayed.slide));
    this.heading.classList.toggle("lector-prompt", this.prompt !== "");

    const item = items[this.selectedIndex];
    this.context.root.ariaActiveDescendantElement = item ?? null;
    if (item) this.list.scrollTop = item.offsetTop + item.offsetHeight - this.list.clientHeight;
  }

  private createHeading({ row }: Slide): (HTMLElement | string | false)[] {
    if (this.prompt) return [this.prompt];
    const { traits } = this.context;
    const { picks } = traits.get("_setup");
    const pickedCount = this.rows.filter(({ action }) => action === "pick").length;
    return [
      picks === null ? "Keyphrases" : `Pick up to ${picks} · ${pickedCount} picked`,
      traits.get("_progress").reviewed.includes(row) && h("span", "lector-reviewed", "✓ Reviewed"),
    ];
  }

  private buildRows({ slide, offered, added }: NonNullable<TermList["displayed"]>): TermRow[] {
    const { traits, rpc } = this.context;
    const decisions = traits.get("_progress").marks[slide.row] ?? [];
    const getAddedTerm = (name: string): Term => {
      if (!added.has(name)) {
        added.set(name, { name, boxes: [] });
        rpc.request("term", slide.material, slide.page, name).then(
          (term) => added.set(name, term) && this.render(),
          () => {}, // the term is still listed, without marks
        );
      }
      return added.get(name) as Term;
    };
    const pendingNames = new Set(this.pendingChanges.flatMap(({ term }) => term ?? []));
    const names = new Set([...offered.map(({ name }) => name), ...decisions.map(([name]) => name)]);
    return [...new Set([...names, ...pendingNames])].map((name) => {
      const [, action, to, everywhere] = decisions.find(([term]) => term === name) ?? [];
      const term = offered.find((other) => other.name === name) ?? getAddedTerm(name);
      return { ...term, action, to, everywhere, isSaving: pendingNames.has(name) };
    });
  }
}
