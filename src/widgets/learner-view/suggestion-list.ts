import { h, setChildren } from "../../core/dom";
import { toPercent } from "../../core/format";
import { createSlideDialog, ThumbnailLoader } from "../../core/slides/slide-image";
import { EDIT_TRAITS, getEdits, getStudentIndex } from "./current-student";
import { type Client, SCORE_COMPONENTS, type Store, type Suggestion } from "./types";

const COMPONENT_LABELS = {
  interest: ["Interest", "Pages on topics that you like"],
  novelty: ["Novelty", "Pages that are new to you, but not too hard"],
  popularity: ["Popularity", "Pages that other students read"],
} as const;
const ANIMATION_MS = 220;

/** Create a slider for the weight of each score component. */
function createBalanceSliders(traits: Store): HTMLElement {
  const sliders = SCORE_COMPONENTS.map((component) => {
    const [name, title] = COMPONENT_LABELS[component];
    const input = h("input", "", { type: "range", max: "1", step: "0.05", ariaLabel: name });
    input.disabled = traits.isReport;
    const shareLabel = h("span", "lector-note");
    const updateSlider = () => {
      const weights = traits.get("balance");
      const total = SCORE_COMPONENTS.reduce((sum, other) => sum + weights[other], 0);
      input.valueAsNumber = weights[component];
      input.ariaValueText = `${Math.round((100 * weights[component]) / total)}%`;
      input.style.setProperty("--filled", toPercent(weights[component]));
      setChildren(shareLabel, input.ariaValueText);
    };
    input.oninput = () => {
      const weights = { ...traits.get("balance"), [component]: input.valueAsNumber };
      if (SCORE_COMPONENTS.some((other) => weights[other])) traits.set({ balance: weights });
      else updateSlider(); // at least one weight must be positive
    };
    traits.watch(["balance"], updateSlider);
    return h("label", `lector-learner-${component}`, { title }, name, input, shareLabel);
  });
  return h("div", "lector-learner-balance", ...sliders);
}

/** The suggested slides, updated when the edits or the balance change. */
export class SuggestionList {
  readonly element: HTMLElement;
  private readonly list = h("div", "lector-learner-cards");
  private readonly thumbnails: ThumbnailLoader;
  private readonly openSlide: ReturnType<typeof createSlideDialog>;
  private cards = new Map<string, HTMLElement>();
  private isPending = false;

  constructor(
    private readonly traits: Store,
    private readonly rpc: Client,
    root: HTMLElement,
    private readonly onHoverTopics: (topics: string[]) => void,
  ) {
    this.thumbnails = new ThumbnailLoader(rpc, traits.signal);
    this.openSlide = createSlideDialog(rpc, root);
    const heading = h("div", "lector-heading");
    const sliders = createBalanceSliders(traits);
    this.element = h("section", "lector-learner-suggestions", heading, sliders, this.list);
    traits.watch(["moment"], () =>
      setChildren(heading, traits.get("moment") === null ? "Read next" : "Read next (as of now)"),
    );
    traits.watch(["student"], () => {
      this.list.style.visibility = "hidden"; // the cards belong to the previous student
    });
    traits.watch([...EDIT_TRAITS, "balance"], () => void this.refresh());
  }

  private get requestArguments() {
    const { traits } = this;
    return [getStudentIndex(traits), getEdits(traits), traits.get("balance")] as const;
  }

  /** Keep one request in flight and then send the latest, so that a drag builds no backlog. */
  private async refresh(): Promise<void> {
    if (this.isPending) return;
    const sentArguments = this.requestArguments;
    this.isPending = true;
    this.list.ariaBusy = "true";
    const request = this.rpc.request("suggestions", ...sentArguments);
    const response = await request.catch((error: Error) => error);
    this.isPending = false;
    this.list.ariaBusy = "false";
    if (sentArguments[0] !== getStudentIndex(this.traits)) return this.refresh();
    this.list.style.visibility = "";
    if (response instanceof Error) {
      this.cards.clear();
      setChildren(this.list, h("div", "lector-empty", response.message));
    } else this.renderCards(response.pages);
    if (JSON.stringify(sentArguments) !== JSON.stringify(this.requestArguments))
      void this.refresh();
  }

  /** Reuse the card of a slide that is still suggested, and animate it to its new position. */
  private renderCards(pages: Suggestion[]): void {
    const previousCards = [...this.cards.values()];
    const previousOffsets = new Map(previousCards.map((card) => [card, card.offsetLeft]));
    const cards = pages.map((page): [string, HTMLElement] => {
      const key = `${page.page} ${page.material}`;
      return [key, this.updateCard(this.cards.get(key) ?? this.createCard(page), page)];
    });
    this.cards = new Map(cards);
    setChildren(this.list, ...this.cards.values());
    if (!previousOffsets.size || matchMedia("(prefers-reduced-motion)").matches) return;
    for (const card of this.cards.values()) {
      const previousOffset = previousOffsets.get(card);
      const keyframe =
        previousOffset === undefined
          ? { opacity: 0 }
          : { translate: `${previousOffset - card.offsetLeft}px` };
      card.animate([{ ...keyframe, offset: 0 }], { duration: ANIMATION_MS, easing: "ease-out" });
    }
  }

  private createCard(page: Suggestion): HTMLElement {
    const onclick = () => page.title !== null && this.openSlide(page);
    const caption = page.is_whole ? page.material : `p. ${page.page} · ${page.material}`;
    const card = this.thumbnails.createCard(page, caption, "", onclick);
    const bars = SCORE_COMPONENTS.map((component) => h("span", `lector-learner-${component}`));
    card.firstElementChild?.after(h("span", "lector-learner-score", ...bars));
    card.onpointerenter = card.onfocus = () => this.onHoverTopics(page.topics);
    card.onpointerleave = card.onblur = () => this.onHoverTopics([]);
    return card;
  }

  private updateCard(card: HTMLElement, page: Suggestion): HTMLElement {
    card.ariaDescription = page.reasons.join(" ");
    const reasons = page.reasons.map((line) => h("div", "", line));
    setChildren(card.lastElementChild as Element, ...reasons);
    for (const component of SCORE_COMPONENTS)
      card.style.setProperty(`--${component}`, toPercent(page[component]));
    return card;
  }
}
