import { createButton } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import { formatCount, toPercent } from "../../core/format";
import { LatestRequest } from "../../core/latest-request";
import type { Slide } from "../../core/slides/course-navigator";
import type { Filmstrip } from "../../core/slides/page-controls";
import type { Context, HitsResponse } from "./types";

const MAX_SLIDES = 30;

/** The slides that cover the chosen topic, in descending order of score. */
export class TopicSlides {
  readonly element = h("div", "lector-topic-slides", { hidden: true });
  private buttons = new Map<Slide, HTMLElement>();
  private readonly latest = new LatestRequest();

  constructor(
    private readonly context: Context,
    private readonly filmstrip: Filmstrip,
  ) {
    const { traits, rpc, course } = context;
    traits.watch(["topic"], () => {
      const topic = traits.get("topic");
      if (topic === null) this.hide();
      else void this.showHits(topic, rpc.request("topic", topic), describeCoverage);
    });
    course.watch(() => this.markCurrent());
  }

  clear(): void {
    this.context.traits.set({ topic: null });
    this.hide();
  }

  showHits(name: string, response: Promise<HitsResponse>, describe: (slides: Slide[]) => string) {
    const onResult = (hits: HitsResponse | Error) => {
      const { rows, scores } = hits instanceof Error ? { rows: [], scores: [] } : hits;
      const slides = rows.map((row) => this.context.course.slides[row] as Slide);
      const maxScore = scores[0] || 1;
      const fractions = new Map(slides.map((slide, i) => [slide, (scores[i] ?? 0) / maxScore]));
      const getFraction = (slide: Slide) => fractions.get(slide) ?? 0;
      const createEntry = (slide: Slide) =>
        [slide, this.createButton(slide, getFraction(slide))] as const;

      this.filmstrip.setBarValues(getFraction);
      const buttons = slides.slice(0, MAX_SLIDES).map(createEntry);
      this.render(name, hits instanceof Error ? hits.message : describe(slides), buttons);
    };
    return this.latest.run(response, onResult, () => this.render(name, "Looking…", []));
  }

  private render(name: string, note: string, buttons: (readonly [Slide, HTMLElement])[]): void {
    this.buttons = new Map(buttons);
    const heading = h("b", "lector-clip", { title: name }, name);
    const onclick = () => this.clear();
    const clearButton = createButton("Clear", { title: "Clear (Esc)", onclick });
    const header = h("div", "lector-topic-slides-header", heading, clearButton);
    header.append(h("span", "lector-note", note));
    setChildren(this.element, header, h("div", "lector-strip", ...this.buttons.values()));
    this.element.hidden = false;
    this.markCurrent();
  }

  private hide(): void {
    this.latest.cancel();
    this.element.hidden = true;
    this.filmstrip.setBarValues(() => 0);
  }

  private createButton(slide: Slide, fraction: number): HTMLElement {
    const { traits, course, thumbnails } = this.context;
    const button = thumbnails.createButton(slide, `p. ${slide.page} · ${slide.material}`, () => {
      course.goTo(slide);
      traits.set({ view: "slide" });
    });
    button.style.setProperty("--fraction", toPercent(fraction));
    return button;
  }

  private markCurrent(): void {
    const { currentSlide } = this.context.course;
    for (const [slide, button] of this.buttons) {
      button.ariaCurrent = slide === currentSlide ? "page" : null;
    }
  }
}

function describeCoverage(slides: Slide[]): string {
  const deckCount = new Set(slides.map((slide) => slide.deck)).size;
  const order = slides.length > MAX_SLIDES ? `; the strongest ${MAX_SLIDES}` : ", strongest first";
  const slideText = formatCount(slides.length, "slide");
  const coverage = `is on ${slideText} in ${formatCount(deckCount, "deck")}`;
  return slides.length > 1 ? coverage + order : "is on this one slide";
}
