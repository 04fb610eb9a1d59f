import { h, setChildren } from "../../core/dom";
import type { Slide } from "../../core/slides/course-navigator";
import type { Context } from "./types";

/** Shows the times of a transcript's page, and a button for the slide that matches it. */
export class TranscriptCard {
  readonly element = h("section", "lector-transcript", { ariaLabel: "Video", hidden: true });

  constructor(
    private readonly context: Context,
    private readonly root: HTMLElement,
  ) {}

  showPage(page: Slide, matchingRow: number | null): void {
    this.element.hidden = page.start === undefined;
    if (this.element.hidden) return;
    const { course } = this.context;
    const slide = matchingRow === null ? undefined : course.slides[matchingRow];
    const hasDecks = course.decks.some(({ times }) => !times.length);
    this.element.classList.toggle("lector-has-decks", hasDecks);
    setChildren(
      this.element,
      h("span", "lector-heading", `Video ${page.start}–${page.end}`),
      slide
        ? this.createSlideButton(slide)
        : hasDecks && h("span", "lector-note", "No slide matches this part of the video."),
    );
  }

  private createSlideButton(slide: Slide): HTMLElement {
    const caption = `Likely slide: p. ${slide.page} of ${slide.material}`;
    return this.context.thumbnails.createButton(slide, caption, () => {
      this.root.focus({ preventScroll: true }); // the update hides the focused button
      this.context.course.goTo(slide);
    });
  }
}
