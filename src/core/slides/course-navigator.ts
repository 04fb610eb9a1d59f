import type { RpcTraits } from "../rpc-client";
import type { TraitStore } from "../trait-store";

/** Left, top, right and bottom, as fractions of the slide's size. */
export type Box = [number, number, number, number];

export interface Deck {
  material: string;
  pages: number[];
  titles: string[];
  /** For a transcript, each page's start and then the last page's end, as in "1:05". */
  times: string[];
}

export interface PageLocation {
  material: string;
  page: number;
}

export interface CourseTraits extends PageLocation, RpcTraits {
  _decks: Deck[];
}

export interface Slide extends PageLocation {
  deck: Deck;
  title: string;
  /** The slide's index in the whole course. */
  row: number;
  /** The page's formatted times in a transcript; undefined in other decks. */
  start: string | undefined;
  end: string | undefined;
}

/** The course's slides in order, and the current one. */
export class CourseNavigator {
  readonly decks: Deck[];
  readonly slides: Slide[];

  constructor(private readonly traits: Pick<TraitStore<CourseTraits>, "get" | "set" | "watch">) {
    this.decks = traits.get("_decks");
    let row = 0;
    this.slides = this.decks.flatMap((deck) =>
      deck.pages.map((page, i) => ({
        deck,
        material: deck.material,
        page,
        title: deck.titles[i] ?? "",
        row: row++,
        start: deck.times[i],
        end: deck.times[i + 1],
      })),
    );
  }

  /** Falls back to the deck's first slide, since `material` may change before `page` does. */
  get currentSlide(): Slide {
    const slides = this.getDeckSlides(this.traits.get("material"));
    return slides.find((slide) => slide.page === this.traits.get("page")) ?? (slides[0] as Slide);
  }

  getDeckSlides(material: string): Slide[] {
    return this.slides.filter((slide) => slide.material === material);
  }

  goTo(location: PageLocation | undefined): void {
    if (location) this.traits.set({ material: location.material, page: location.page });
  }

  /** Move by `offset` slides, across deck boundaries. */
  moveBy(offset: number): void {
    this.goTo(this.slides[this.currentSlide.row + offset]);
  }

  watch(listener: (slide: Slide) => void): void {
    this.traits.watch(["material", "page"], () => listener(this.currentSlide));
  }
}
