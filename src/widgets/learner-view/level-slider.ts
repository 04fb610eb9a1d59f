import { h } from "../../core/dom";
import { formatCount, toPercent } from "../../core/format";
import { clamp } from "../../core/math";
import type { Tooltip } from "../../core/tooltip";
import { buildEditChanges, getEdits } from "./current-student";
import type { LearnerHistory } from "./learner-history";
import type { Edits, SkillKind, Store } from "./types";

const SLIDER_STEPS = 50;

/** Return the levels that the learner has set for a topic, which may be named "constructor". */
export function getTopicEdits(edits: Edits, name: string): Edits[string] {
  return (Object.hasOwn(edits, name) && edits[name]) || {};
}

/** A slider for one topic's interest or knowledge, with its uncertainty and the class's range. */
export class LevelSlider {
  readonly element: HTMLElement;
  private readonly input: HTMLInputElement;
  private readonly name: string;

  constructor(
    private readonly traits: Store,
    private readonly learner: LearnerHistory,
    private readonly topic: number,
    private readonly kind: SkillKind,
    tooltip: Tooltip,
  ) {
    this.name = learner.course.names[topic] as string;
    const { low, high } = learner.course.scales[kind];
    const label = `${kind === "interest" ? "Interest in" : "Knowledge of"} ${this.name}`;
    this.input = h("input", "", {
      type: "range",
      max: String(SLIDER_STEPS),
      ariaLabel: label,
      disabled: traits.isReport,
      oninput: () => this.setLevel(low + ((high - low) * this.input.valueAsNumber) / SLIDER_STEPS),
      ondblclick: () => this.setLevel(),
      onkeydown: (event) => {
        if (["Delete", "Backspace"].includes(event.key)) this.setLevel();
      },
      onpointermove: (event) =>
        event.buttons ? tooltip.hide() : tooltip.show(event, label, ...this.describeLevel()),
      onpointerleave: () => tooltip.hide(),
    });
    const quartiles = learner.getClassQuartiles(topic, kind);
    const marks = [...(quartiles ? ["class-range"] : []), "uncertainty", "estimate", "dot"];
    const spans = marks.map((mark) => h("span", `lector-learner-${mark}`));
    this.element = h("div", `lector-learner-level lector-learner-${kind}`, ...spans, this.input);
    if (quartiles) this.setPositions({ q1: quartiles[0], q3: quartiles[2] });
  }

  render(): void {
    const { mean, sd, eventCount } = this.belief;
    const level = this.editedLevel ?? mean;
    this.setPositions({ mean, level, from: mean - sd, to: mean + sd });
    this.element.classList.toggle("lector-learner-edited", this.editedLevel !== undefined);
    this.element.classList.toggle("lector-learner-unseen", !eventCount);
    this.input.valueAsNumber = Math.round(SLIDER_STEPS * this.toFraction(level));
    this.input.ariaValueText = this.describeLevel().join(" ");
  }

  private get belief() {
    return this.learner.getBelief(this.topic, this.kind, this.traits.get("moment"));
  }

  /** Edits apply only to the present, when `moment` is null. */
  private get editedLevel(): number | undefined {
    if (this.traits.get("moment") !== null) return undefined;
    return getTopicEdits(getEdits(this.traits), this.name)[this.kind];
  }

  private setLevel(level?: number): void {
    const previous = getEdits(this.traits);
    const topicEdits = { ...getTopicEdits(previous, this.name) };
    if (level === undefined) delete topicEdits[this.kind];
    else topicEdits[this.kind] = Number(level.toPrecision(4));
    const edits = { ...previous, [this.name]: topicEdits };
    if (!Object.keys(topicEdits).length) delete edits[this.name];
    this.traits.set({ ...buildEditChanges(this.traits, edits), moment: null });
  }

  private toFraction(level: number): number {
    const { low, high } = this.learner.course.scales[this.kind];
    return clamp((level - low) / (high - low), 0, 1);
  }

  private setPositions(levels: Record<string, number>): void {
    for (const [name, level] of Object.entries(levels)) {
      this.element.style.setProperty(`--${name}`, toPercent(this.toFraction(level)));
    }
  }

  private describeLevel(): string[] {
    const { mean, sd, eventCount } = this.belief;
    const visitsText = formatCount(eventCount, "page visit");
    const basis = eventCount ? `from ${visitsText}` : "before meeting the topic";
    const lines = [`Estimated at ${mean.toFixed(2)} ± ${sd.toFixed(2)}, ${basis}.`];
    if (this.editedLevel !== undefined) {
      lines.unshift(`You set ${this.editedLevel.toFixed(2)}. Double-click or Delete undoes it.`);
    }
    const quartiles = this.learner.getClassQuartiles(this.topic, this.kind);
    if (quartiles) {
      const side = mean < quartiles[0] ? "Below" : mean > quartiles[2] ? "Above" : "Within";
      lines.push(`${side} the middle half of the class.`);
    }
    return lines;
  }
}
