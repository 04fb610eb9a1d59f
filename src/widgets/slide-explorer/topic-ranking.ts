import { h, setChildren } from "../../core/dom";
import { capitalize, toPercent } from "../../core/format";
import { createSwatch, getCategoryColor } from "../../core/legend";
import type { Context, RankedTopic } from "./types";

const MAX_TOPICS = 10;

/** A slide's topics as stacked bars of their score components, with the balance slider. */
export class TopicRanking {
  readonly elements: HTMLElement[];
  private readonly list = h("div", "lector-topics", { role: "group", ariaLabel: "Topics" });
  private topics: RankedTopic[] = [];
  private rows = new Map<string, HTMLElement>();

  constructor(
    private readonly context: Context,
    private readonly onHover: (name: string | null) => void,
    private readonly onChoose: (name: string) => void,
  ) {
    const { traits } = context;
    const components = traits.get("_score_parts");
    const swatches = components.map(([name, description], i) =>
      createSwatch(capitalize(name), getCategoryColor(i), description),
    );
    this.elements = [
      h("div", "lector-heading", "Topics on this slide"),
      this.list,
      h("div", "lector-legend", ...swatches),
      ...(traits.get("_default_balance") === null ? [] : [this.createBalanceSlider()]),
    ];
    traits.watch(["topic"], () => this.markSelected());
    traits.watch(["balance"], () => this.render());
  }

  showTopics(topics: RankedTopic[]): void {
    this.topics = topics;
    this.context.tooltip.hide();
    this.render();
  }

  /** Mark the row of a topic that is hovered, here or on the slide. */
  markHovered(name: string | null): void {
    for (const [topic, row] of this.rows) row.classList.toggle("lector-hovered", topic === name);
  }

  private render(): void {
    const weights = this.computeWeights();
    const scored = this.topics
      .map(({ name, parts }) => {
        const weighted = parts.map((part, i) => part * (weights[i] ?? 1));
        return { name, parts: weighted, score: weighted.reduce((sum, part) => sum + part, 0) };
      })
      .sort((a, b) => b.score - a.score)
      .slice(0, MAX_TOPICS);
    const maxScore = scored[0]?.score || 1;
    this.rows = new Map(scored.map((topic) => [topic.name, this.createRow(topic, maxScore)]));
    const emptyNote = !scored.length && h("div", "lector-note", "No topic is named on this slide.");
    setChildren(this.list, emptyNote, ...this.rows.values());
    this.markSelected();
  }

  /** Return each component's weight. Only importance and similarity depend on `balance`. */
  private computeWeights(): number[] {
    const { traits } = this.context;
    const [balance, neutral] = [traits.get("balance"), traits.get("_default_balance")];
    if (neutral === null) return [];
    const scales: Record<string, number> = {
      importance: balance / neutral,
      similarity: (1 - balance) / (1 - neutral),
    };
    return traits.get("_score_parts").map(([name]) => scales[name] ?? 1);
  }

  private createRow({ name, parts, score }: RankedTopic & { score: number }, maxScore: number) {
    const { traits, tooltip } = this.context;
    const segments = parts.map((part, i) => {
      const style = { width: toPercent(part / maxScore), background: getCategoryColor(i) };
      return h("span", "", { style });
    });
    const details = traits
      .get("_score_parts")
      .map(([part], i) => `${part} ${parts[i]?.toFixed(2)}`);
    const endHover = () => {
      tooltip.hide();
      this.onHover(null);
    };
    return h(
      "button",
      "lector-topic",
      {
        onclick: () => this.onChoose(name),
        onpointerenter: () => this.onHover(name),
        onpointermove: (event) => tooltip.show(event, name, ...details),
        onpointerleave: endHover,
        onfocus: () => this.onHover(name),
        onblur: endHover,
      },
      h("span", "lector-name lector-clip", name),
      h("span", "lector-note", score.toFixed(2)),
      h("span", "lector-bar", ...segments),
    );
  }

  private markSelected(): void {
    const selectedTopic = this.context.traits.get("topic");
    for (const [name, row] of this.rows) row.ariaPressed = String(name === selectedTopic);
  }

  private createBalanceSlider(): HTMLElement {
    const { traits } = this.context;
    const input = h("input", "", {
      type: "range",
      min: "0",
      max: "1",
      step: "0.05",
      ariaLabel: "Balance, from similarity to importance",
      title: "Double-click to reset",
      oninput: () => traits.set({ balance: input.valueAsNumber }),
      ondblclick: () => traits.set({ balance: traits.get("_default_balance") ?? 0.5 }),
    });
    traits.watch(["balance"], () => {
      input.valueAsNumber = traits.get("balance");
    });
    return h("div", "lector-balance", "similarity", input, "importance");
  }
}
