import { createButton } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import { bindKeys } from "../../core/keyboard";
import type { Slide } from "../../core/slides/course-navigator";
import type { Context, Suggestion } from "./types";

/** The first request fits the recommender, so it waits until the next slides are prefetched. */
const INITIAL_DELAY_MS = 500;

/** Create the suggestions for the current slide, with a button to go back from a followed one. */
export function createSuggestedPages(context: Context, root: HTMLElement): HTMLElement {
  const { traits, rpc, course, thumbnails } = context;
  const cards = h("div", "lector-suggested-cards", h("div", "lector-note", "Looking…"));
  const history: Slide[] = [];

  const goToSlide = (slide: Slide | undefined) => {
    root.focus({ preventScroll: true }); // the update removes the focused card
    course.goTo(slide);
    const previous = history.at(-1);
    backButton.hidden = !previous;
    setChildren(backButton, `← Back to p. ${previous?.page}`);
    backButton.title = `${previous?.material}, page ${previous?.page} (Backspace)`;
  };
  const backButton = createButton("", { hidden: true, onclick: () => goToSlide(history.pop()) });
  const createCard = (source: Slide, { page, reason }: Suggestion, index: number) => {
    const deckSlides = course.getDeckSlides(source.material);
    const slide = deckSlides.find((other) => other.page === page) as Slide;
    const caption = `p. ${page}${slide.title && ` · ${slide.title}`}`;
    const button = thumbnails.createCard(slide, caption, reason, () => {
      history.push(source);
      goToSlide(slide);
    });
    button.ariaKeyShortcuts = String(index + 1);
    button.append(h("kbd", "", String(index + 1)));
    return button;
  };

  const delay = () => new Promise((resolve) => setTimeout(resolve, INITIAL_DELAY_MS));
  let isFitted = false;
  course.watch(async (slide) => {
    cards.inert = true; // stale until the response arrives
    if (!isFitted) await rpc.request("slide", slide.material, slide.page).then(delay, delay);
    if (slide !== course.currentSlide) return;
    const request = rpc.requestLater("suggestions", slide.material, slide.page);
    const response = await request.catch((error: Error) => error);
    isFitted = true;
    if (slide !== course.currentSlide) return;
    cards.inert = false;
    const pages = response instanceof Error ? [] : response.pages;
    const message = response instanceof Error ? response.message : "No page to suggest from here.";
    const emptyNote = !pages.length && h("div", "lector-note", message);
    setChildren(cards, emptyNote, ...pages.map((page, i) => createCard(slide, page, i)));
  });

  const clickButton = (button: HTMLElement | undefined) => {
    if (traits.get("view") === "slide" && !button?.closest("[inert]")) button?.click();
  };
  const createCardHandler = (index: number) => () =>
    clickButton(cards.querySelectorAll("button")[index]);
  const cardKeys = Object.fromEntries([0, 1, 2].map((i) => [i + 1, createCardHandler(i)]));
  bindKeys(root, { ...cardKeys, Backspace: () => clickButton(backButton) });

  const header = h("header", "", h("span", "lector-heading", "Suggested pages"), backButton);
  return h("section", "lector-suggested", { ariaLabel: "Suggested pages" }, header, cards);
}
