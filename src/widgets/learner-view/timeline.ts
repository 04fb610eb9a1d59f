import { h, setChildren } from "../../core/dom";
import { toPercent } from "../../core/format";
import type { HistoryResponse, Store } from "./types";

/** A slider over a student's events, whose maximum is the present. */
export class Timeline {
  readonly element: HTMLElement;
  private readonly caption = h("span", "lector-note lector-clip");
  private readonly input = h("input", "", { type: "range", ariaLabel: "Time" });
  /** Undefined while a student's events are being fetched. */
  private events?: HistoryResponse["events"];

  constructor(private readonly traits: Store) {
    this.input.oninput = () => {
      const moment = this.input.valueAsNumber;
      traits.set({ moment: moment < (this.events?.length ?? 0) ? moment : null });
    };
    this.element = h("label", "lector-learner-time", "Time", this.input, this.caption);
    traits.watch(["moment"], () => this.render());
  }

  showHistory(history: HistoryResponse): void {
    this.events = history.events;
    this.render();
  }

  clear(): void {
    this.events = undefined;
    this.render();
  }

  private render(): void {
    const eventCount = this.events?.length ?? 0;
    const moment = Math.min(this.traits.get("moment") ?? eventCount, eventCount);
    const text = this.describeMoment(moment, eventCount);
    const disabled = !eventCount;
    Object.assign(this.input, { max: eventCount, value: moment, disabled, ariaValueText: text });
    this.input.style.setProperty("--filled", toPercent(moment / (eventCount || 1)));
    this.caption.title = text;
    setChildren(this.caption, text);
  }

  private describeMoment(moment: number, eventCount: number): string {
    if (!this.events) return "";
    const event = this.events[moment - 1];
    const noun = this.events.some(([, page]) => page === null) ? "event" : "visit";
    if (!eventCount) return "Nothing read yet";
    if (!event) return `Before the first ${noun === "visit" ? "page" : noun}`;
    const position = `${noun} ${moment.toLocaleString("en")}`;
    if (moment === eventCount) return `Now, after ${position}`;
    const [material, page, engaged] = event;
    if (page === null)
      return `After ${position}: ${engaged ? "opened" : "did not open"} ${material}`;
    return `After ${position}: ${engaged ? "read" : "skimmed"} p. ${page} · ${material}`;
  }
}
