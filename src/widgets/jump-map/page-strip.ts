import { h, observeResize, setChildren } from "../../core/dom";
import { toPercent } from "../../core/format";
import { formatPageLabel, type Page } from "../../core/slides/slide-image";
import type { JumpCounts } from "./jump-counts";
import type { Context } from "./types";

/** The minimum widths, in pixels, of a thumbnail and a page number. */
const [MIN_IMAGE_WIDTH, MIN_LABEL_WIDTH] = [30, 26];
const LABEL_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500];

/** Thumbnails of the whole material, each with a bar for the students who jump from it. */
export class PageStrip {
  readonly element = h("div", "lector-jump-strip", { role: "group", ariaLabel: "Pages" });
  private buttons = new Map<Page, HTMLElement>();
  private counts?: JumpCounts;

  constructor(private readonly context: Context) {
    observeResize(this.element, context.traits.signal, () => this.updateDensity());
  }

  showCounts(counts: JumpCounts): void {
    if (counts.pages !== this.counts?.pages) {
      this.buttons = new Map(counts.pages.map((page) => [page, this.createButton(page)]));
      setChildren(this.element, ...this.buttons.values());
      this.updateDensity();
    }
    this.counts = counts;
    const maxStudents = counts.topSource?.counter.studentCount ?? 1;
    for (const [page, button] of this.buttons) {
      const studentCount = counts.sources.get(page)?.counter.studentCount ?? 0;
      button.style.setProperty("--fraction", toPercent(studentCount / maxStudents));
    }
  }

  markSelected(selectedPage: Page | undefined): void {
    for (const [page, button] of this.buttons)
      button.ariaCurrent = page === selectedPage ? "page" : null;
  }

  private updateDensity(): void {
    const cellWidth = this.element.clientWidth / this.buttons.size;
    const step = LABEL_STEPS.find((candidate) => candidate * cellWidth >= MIN_LABEL_WIDTH) ?? 1000;
    this.element.classList.toggle("lector-jump-dense", cellWidth < MIN_IMAGE_WIDTH);
    for (const [{ page }, button] of this.buttons) {
      button.classList.toggle("lector-jump-unnumbered", page % step !== 0);
    }
  }

  private createButton(page: Page): HTMLElement {
    const { thumbnails, tooltip, hoverPage, togglePage } = this.context;
    const heading = formatPageLabel(page);
    const getSummary = () => this.counts?.sources.get(page)?.counter.summary ?? "No jumps";
    const button = thumbnails.createButton(page, String(page.page), () => togglePage(page));
    button.title = "";
    button.tabIndex = -1; // the arrow keys move along the strip
    button.onpointerenter = () => hoverPage(page);
    button.onpointermove = (event) => tooltip.show(event, heading, `${getSummary()} from here`);
    button.onpointerleave = () => hoverPage(null);
    return button;
  }
}
