import { createButton } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import { formatDuration } from "../../core/format";
import { decodeImage } from "../../core/slides/slide-image";
import { TraitStore } from "../../core/trait-store";
import { linkChild } from "./tab-links";
import type { ChildModel, Context, Tab } from "./types";

/** A tab's panel: progress while loading, then its widget or an error message. */
export class TabPanel {
  readonly element: HTMLElement;
  private readonly warnings = h("div", "lector-warnings", { role: "status" });
  private readonly warningsByKey = new Map<string, HTMLElement>();
  private pendingModel?: Promise<ChildModel | null>;

  constructor(
    private readonly context: Context,
    readonly tab: Tab,
  ) {
    this.element = h("div", "lector-tabpanel", { role: "tabpanel", ariaLabel: tab.label });
    this.element.dataset.tab = tab.name;
  }

  /** Compute and render the tab once. Resolves to its widget's model, or to null on failure. */
  open(): Promise<ChildModel | null> {
    this.pendingModel ??= this.loadWidget().catch((error: Error) =>
      this.showMessage(`${this.tab.label} cannot be shown`, error.message),
    );
    return this.pendingModel;
  }

  /** Show a warning above the widget, replacing the one for `key`. An empty `text` removes it. */
  setWarning(key: string, text: string): void {
    this.warningsByKey.get(key)?.remove();
    if (!text) return;
    this.warningsByKey.set(key, this.warnings.appendChild(h("div", "", text)));
  }

  /** Hide the notes that `other`, which is displayed beside this panel, also shows. */
  hideRepeatedNotes(other: TabPanel): void {
    const otherText = other === this ? "" : (other.element.textContent ?? "");
    for (const note of this.element.querySelectorAll<HTMLElement>(".lector-footnotes > div")) {
      note.hidden = otherText.includes(note.textContent ?? "");
    }
  }

  private async loadWidget(): Promise<ChildModel | null> {
    const { traits, host } = this.context;
    const { name, missing } = this.tab;
    const response = missing ? { missing } : await this.requestWidget(name);
    if ("missing" in response) return this.showMessage("Nothing to show yet", response.missing);
    const model: ChildModel = await host.getModel(response.reference);
    const widget = await host.getWidget(response.reference);
    linkChild(this.context, this, new TraitStore(model, traits.signal));
    const el = h("div", "lector-child-widget");
    const notes = response.notes.map((note) => h("div", "", note));
    if (notes.length && !traits.isReport)
      notes.at(-1)?.append(" ", this.createSetupButton("lector-link"));
    const footnotes = h("div", "lector-footnotes lector-note", ...notes);
    setChildren(this.element, this.warnings, el, footnotes);
    await widget.render({ el, signal: traits.signal });
    return model;
  }

  /** Request the tab's widget, and show the kernel's current step until the response arrives. */
  private async requestWidget(name: Tab["name"]) {
    const { traits, rpc } = this.context;
    const [stepLabel, elapsedLabel] = [h("b", "", { role: "status" }), h("span", "lector-note")];
    const startTime = performance.now();
    const updateStatus = () => {
      const text = `${traits.get("_progress_message") || "Waiting for the kernel"}…`;
      if (stepLabel.textContent !== text) setChildren(stepLabel, text);
      setChildren(elapsedLabel, formatDuration((performance.now() - startTime) / 1000));
    };
    updateStatus();
    const timer = setInterval(updateStatus, 200);
    const bar = h("progress", "", { ariaLabel: `Opening ${this.tab.label}` });
    const placeholder = h("div", "lector-placeholder", stepLabel, bar, elapsedLabel);
    setChildren(this.element, placeholder);
    if (name === "slides" && !traits.isReport) {
      // Sent first, since the kernel responds in order. On failure, "open" reports the error.
      const preview = rpc.request("preview").then(decodeImage);
      preview.then((image) => placeholder.prepend(image)).catch(() => {});
    }
    return rpc.request("open", name).finally(() => clearInterval(timer));
  }

  /** Read the files again if they have changed, and open the tab again. */
  private async retry(): Promise<void> {
    const { traits, rpc } = this.context;
    rpc.invalidate("refresh");
    const result = await rpc.request("refresh").catch((error: Error) => error);
    if (traits.signal.aborted) return; // a new revision has replaced this panel
    if (result instanceof Error)
      return void this.showMessage("The course cannot be read", result.message);
    this.pendingModel = undefined;
    await this.open();
  }

  private createSetupButton(className: string): HTMLElement {
    const onclick = () => this.context.traits.set({ tab: "setup" });
    return h("button", className, { onclick }, "Open Setup");
  }

  private showMessage(heading: string, text: string): null {
    const retryButton = createButton("Try again", { onclick: () => this.retry() });
    const setupButton = this.createSetupButton("lector-control");
    const buttons =
      !this.context.traits.isReport && h("div", "lector-actions", setupButton, retryButton);
    const children = [h("b", "", heading), h("p", "", text), buttons];
    setChildren(this.element, h("div", "lector-placeholder", { role: "status" }, ...children));
    return null;
  }
}
