import { h, setChildren } from "../../core/dom";
import { formatCount } from "../../core/format";
import type { Tooltip } from "../../core/tooltip";
import { getEdits } from "./current-student";
import type { LearnerHistory } from "./learner-history";
import { getTopicEdits, LevelSlider } from "./level-slider";
import { SKILL_KINDS, type Store } from "./types";

const MAX_LISTED_TOPICS = 60;
const SORT_KEYS: Record<string, (learner: LearnerHistory, topic: number) => number> = {
  "Most seen": (learner, topic) => learner.getBelief(topic, "interest").eventCount,
  "Most to read": (learner, topic) => learner.unreadCounts[topic] ?? 0,
  "Most interest": (learner, topic) => learner.getBelief(topic, "interest").mean,
  "Most knowledge": (learner, topic) => learner.getBelief(topic, "knowledge").mean,
  "Least knowledge": (learner, topic) => {
    const { mean, eventCount } = learner.getBelief(topic, "knowledge");
    return eventCount ? -mean : -Number.MAX_VALUE;
  },
};

/** The learner's topics. Rows keep their order while the time or the levels change. */
export class TopicList {
  readonly element: HTMLElement;
  private readonly list = h("div", "lector-learner-list", {
    onkeydown: (event) => this.moveFocus(event),
  });
  private readonly searchInput = h("input", "lector-control", {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Find a topic",
    oninput: () => this.rebuildRows(),
  });
  private readonly orderSelect = h("select", "lector-control", { ariaLabel: "Order of topics" });
  private learner?: LearnerHistory;
  private sliders: LevelSlider[] = [];
  private rows = new Map<string, HTMLElement>();

  constructor(
    private readonly traits: Store,
    private readonly tooltip: Tooltip,
  ) {
    this.orderSelect.append(...Object.keys(SORT_KEYS).map((name) => h("option", "", name)));
    this.orderSelect.onchange = () => this.rebuildRows();
    const createAxisLabel = (name: string) =>
      h("div", "lector-learner-axis", "less", h("b", "", name), "more");
    const controls = h("div", "lector-learner-search", this.searchInput, this.orderSelect);
    const axes = ["Interest", "Knowledge"].map(createAxisLabel);
    const header = h("div", "lector-learner-row lector-learner-header", controls, ...axes);
    this.element = h("div", "", header, this.list, createLegend(traits.isReport));
    this.list.addEventListener("focusin", ({ target }) => this.setTabStop(target as Element));
    traits.watch(["moment", "_edits_by_index"], () => this.renderSliders());
  }

  showLearner(learner: LearnerHistory): void {
    this.learner = learner;
    this.rebuildRows();
  }

  /** Highlight the topics of a suggested slide. */
  highlightTopics(names: string[]): void {
    for (const [name, row] of this.rows) {
      row.classList.toggle("lector-learner-highlighted", names.includes(name));
    }
  }

  private rebuildRows(): void {
    const { learner } = this;
    if (!learner) return;
    const normalizeText = (text: string) => text.normalize("NFKC").toLowerCase();
    const query = normalizeText(this.searchInput.value.trim());
    const getSortKey = SORT_KEYS[this.orderSelect.value];
    const matches = learner.course.names
      .map((name, topic) => ({ name, topic }))
      .filter(({ name }) => normalizeText(name).includes(query))
      .map(({ name, topic }) => ({
        name,
        topic,
        isEdited: Object.keys(getTopicEdits(getEdits(this.traits), name)).length > 0,
        isSeen: learner.getBelief(topic, "interest").eventCount > 0,
        sortKey: getSortKey?.(learner, topic) ?? 0,
      }))
      .sort((a, b) => +b.isEdited - +a.isEdited || +b.isSeen - +a.isSeen || b.sortKey - a.sortKey);
    this.sliders = [];
    const listed = matches.slice(0, MAX_LISTED_TOPICS);
    this.rows = new Map(listed.map(({ name, topic }) => [name, this.createRow(learner, topic)]));
    const hiddenCount = matches.length - MAX_LISTED_TOPICS;
    const moreText = `Search to find ${formatCount(hiddenCount, "more topic")}.`;
    const note = hiddenCount > 0 ? moreText : "No topic matches.";
    const footer = (hiddenCount > 0 || !matches.length) && h("div", "lector-note", note);
    setChildren(this.list, ...this.rows.values(), footer);
    this.list.scrollTop = 0;
    this.setTabStop(this.list.firstElementChild);
    this.renderSliders();
  }

  private createRow(learner: LearnerHistory, topic: number): HTMLElement {
    const name = learner.course.names[topic] as string;
    const { traits, tooltip } = this;
    const sliders = SKILL_KINDS.map(
      (kind) => new LevelSlider(traits, learner, topic, kind, tooltip),
    );
    this.sliders.push(...sliders);
    const unreadCount = learner.unreadCounts[topic];
    const unreadText = unreadCount ? `${unreadCount.toLocaleString("en")} to read` : "";
    const nameLabel = h("span", "lector-clip", { title: name }, name);
    const label = h("div", "lector-learner-name", nameLabel, h("span", "lector-note", unreadText));
    return h("div", "lector-learner-row", label, ...sliders.map((slider) => slider.element));
  }

  /** Keep only one row in the tab order; otherwise passing the list would take 120 presses. */
  private setTabStop(target: Element | null): void {
    const row = target?.closest(".lector-learner-row");
    if (!row) return;
    for (const input of this.list.querySelectorAll("input")) {
      input.tabIndex = row.contains(input) ? 0 : -1;
    }
  }

  /** Up and Down move between topics. Left and Right change a level. */
  private moveFocus(event: KeyboardEvent): void {
    const rowOffset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!rowOffset) return;
    event.preventDefault();
    const inputs = [...this.list.querySelectorAll("input")];
    const index = inputs.indexOf(event.target as HTMLInputElement);
    inputs[index + rowOffset * SKILL_KINDS.length]?.focus();
  }

  private renderSliders(): void {
    for (const slider of this.sliders) slider.render();
  }
}

function createLegend(isReport: boolean): HTMLElement {
  const createEntry = (mark: string, text: string) => {
    const icon = h("span", "lector-learner-legend-icon", h("span", `lector-learner-${mark}`));
    return h("span", "", icon, text);
  };
  const dotText = isReport ? "The estimated level" : "Your level: drag it if it is wrong";
  const uncertainty = createEntry("uncertainty", "How unsure the model is");
  const classRange = createEntry("class-range", "Middle half of the class today");
  return h("div", "lector-legend", createEntry("dot", dotText), uncertainty, classRange);
}
