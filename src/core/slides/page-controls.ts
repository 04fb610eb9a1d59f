import { createButton } from "../controls";
import { h, setChildren } from "../dom";
import { toPercent } from "../format";
import { bindKeys } from "../keyboard";
import type { CourseNavigator, Slide } from "./course-navigator";
import type { ThumbnailLoader } from "./slide-image";

/** Create the deck menu and page buttons, and bind their keyboard shortcuts in `root`. */
export function createPager(course: CourseNavigator, root: HTMLElement): HTMLElement[] {
  const deckSelect = h("select", "lector-control lector-deck-select", { ariaLabel: "Deck" });
  deckSelect.append(...course.decks.map(({ material }) => new Option(material, material)));
  deckSelect.onchange = () => course.goTo(course.getDeckSlides(deckSelect.value)[0]);
  const createStepButton = (offset: number, ariaLabel: string, key: string) => {
    const [title, onclick] = [`${ariaLabel} (${key})`, () => course.moveBy(offset)];
    return createButton(offset < 0 ? "‹" : "›", { ariaLabel, title, onclick });
  };
  const previousButton = createStepButton(-1, "Previous page", "←");
  const position = h("span", "lector-position", { ariaLive: "polite" });
  course.watch(({ deck, material, page }) => {
    deckSelect.value = material;
    setChildren(position, `${page} / ${deck.pages.at(-1)}`);
  });

  bindKeys(root, {
    ArrowLeft: () => course.moveBy(-1),
    ArrowRight: () => course.moveBy(1),
    Home: () => course.goTo(course.getDeckSlides(course.currentSlide.material)[0]),
    End: () => course.goTo(course.getDeckSlides(course.currentSlide.material).at(-1)),
  });
  return [deckSelect, previousButton, position, createStepButton(1, "Next page", "→")];
}

/** The current deck's thumbnails, each above bars that show per-slide values. */
export class Filmstrip {
  readonly element = h("div", "lector-strip lector-filmstrip", {
    role: "group",
    ariaLabel: "Pages",
  });
  private buttons = new Map<Slide, HTMLElement>();
  private readonly bars = new Map<string, (slide: Slide) => number>();

  constructor(course: CourseNavigator, thumbnails: ThumbnailLoader) {
    const centerCurrent = () => course.currentSlide && this.centerSlide(course.currentSlide);
    new ResizeObserver(centerCurrent).observe(this.element);
    course.watch((current) => {
      if (!this.buttons.has(current)) {
        const createThumbnail = (slide: Slide) =>
          thumbnails.createButton(slide, slide.start ?? String(slide.page), () =>
            course.goTo(slide),
          );
        const slides = course.getDeckSlides(current.material);
        this.buttons = new Map(slides.map((slide) => [slide, createThumbnail(slide)]));
        setChildren(this.element, ...this.buttons.values());
        for (const [cssProperty, getFraction] of this.bars)
          this.setBarValues(getFraction, cssProperty);
      }
      for (const [slide, button] of this.buttons) {
        button.ariaCurrent = slide === current ? "page" : null;
        button.tabIndex = slide === current ? 0 : -1;
      }
      requestAnimationFrame(() => this.centerSlide(current));
    });
  }

  /** Set the width of each slide's bar, from 0 to 1, through the custom property `cssProperty`. */
  setBarValues(getFraction: (slide: Slide) => number, cssProperty = "--fraction"): void {
    this.bars.set(cssProperty, getFraction);
    for (const [slide, button] of this.buttons) {
      button.style.setProperty(cssProperty, toPercent(getFraction(slide)));
    }
  }

  /** Scroll only the strip; `scrollIntoView` would also scroll the notebook. */
  private centerSlide(slide: Slide): void {
    const button = this.buttons.get(slide);
    if (!button) return;
    this.element.scrollLeft =
      button.offsetLeft - (this.element.clientWidth - button.offsetWidth) / 2;
  }
}
