import "./tab.css";
import { h, setChildren } from "../core/dom";
import type { Progress } from "./comms";
import { icon } from "./icon";

/** A tab's content: a loading card, an error or the dashboard, below notes on skipped files. */
export class TabContent {
  private readonly notes = h("div");
  private readonly body = h("div", "lector-app-body");
  private readonly stageLabel = h("p", "", { role: "status" });
  private readonly bar = h("progress", "", { ariaLabel: "Progress" });
  private readonly progressLabel = h("span", "lector-app-step");
  private readonly meter = h("div", "lector-app-meter", this.bar, this.progressLabel);
  private isLoading = false;

  constructor(
    private readonly root: HTMLElement,
    private readonly name: string,
  ) {}

  /** Remove the notes and show the loading card. */
  reset(): void {
    setChildren(this.notes);
    setChildren(this.root, this.notes, this.body);
    this.showCard("", this.name, this.stageLabel, this.meter);
    this.isLoading = true;
    this.setStage("Starting a kernel");
  }

  setStage(stage: string): void {
    setChildren(this.stageLabel, `${stage}…`);
    this.setProgress(undefined);
  }

  /** Show the kernel's progress on the loading card, or in the dashboard's corner. */
  setProgress(progress: Progress | undefined): void {
    this.meter.hidden = !progress && !this.isLoading;
    const text = progress && `${progress.label} ${Math.floor(100 * progress.fraction)}%`;
    setChildren(this.progressLabel, text);
    if (progress) this.bar.value = progress.fraction;
    else this.bar.removeAttribute("value");
  }

  addNote(text: string): void {
    const dismiss = createDialogButton("Dismiss", () => note.remove());
    const note = h("div", "lector-app-note", { role: "status" }, h("p", "", text), dismiss);
    this.notes.append(note);
  }

  /** Replace the card with an empty element for the dashboard, and return it. */
  createDashboardContainer(): HTMLElement {
    const el = h("div", "lector-app-dashboard");
    setChildren(this.body, el);
    this.root.append(this.meter);
    this.isLoading = false;
    this.setProgress(undefined);
    return el;
  }

  /** Show an error, with a button for each of `actions`. */
  showError(message: string, details: string, actions: [label: string, onclick: () => void][]) {
    this.meter.remove();
    const buttons = actions.map(([label, onclick]) => createDialogButton(label, onclick));
    buttons[0]?.classList.replace("jp-mod-reject", "jp-mod-accept");
    const summary = h("summary", "", "Details for a bug report");
    const hasFocus = this.root.contains(document.activeElement);
    this.showCard(
      "lector-app-error",
      `“${this.name}” cannot be shown`,
      h("p", "", { role: "alert" }, message),
      h("div", "lector-app-actions", ...buttons),
      details && h("details", "", summary, h("pre", "", { tabIndex: 0 }, details)),
    );
    if (hasFocus) buttons[0]?.focus();
  }

  private showCard(className: string, heading: string, ...children: (Node | string)[]): void {
    const logo = icon.element({ width: "48px" });
    const title = h("h2", "", heading);
    setChildren(this.body, h("div", `lector-app-card ${className}`, logo, title, ...children));
  }
}

function createDialogButton(label: string, onclick: () => void): HTMLButtonElement {
  return h("button", "jp-Dialog-button jp-mod-styled jp-mod-reject", { onclick }, label);
}
