import { createButton } from "../../core/controls";
import { h } from "../../core/dom";

interface EditOptions {
  label: string;
  text: string;
  /** The initial state of "On every slide". Undefined hides the checkbox. */
  everywhere?: boolean;
  onSubmit(text: string, everywhere: boolean): void;
}

/** The text input for a new or renamed term. */
export class TermEditor {
  readonly element: HTMLElement;
  private readonly input = h("input", "lector-control", { maxLength: 100, autocomplete: "off" });
  private readonly scopeCheckbox = h("input", "", { type: "checkbox" });
  private readonly scopeLabel = h("label", "lector-note", this.scopeCheckbox, "On every slide");
  private options: EditOptions | undefined;

  /** While `canSave` returns false, the editor stays open and keeps its text. */
  constructor(
    private readonly root: HTMLElement,
    private readonly canSave: () => boolean,
  ) {
    const saveButton = createButton("Save", { onclick: () => this.submit() });
    const hint = h("span", "lector-note", "Enter saves, Esc cancels");
    const children = [this.input, saveButton, this.scopeLabel, hint];
    this.element = h("div", "lector-editor", { hidden: true }, ...children);
    this.element.onkeydown = (event) => {
      event.stopPropagation();
      // An IME uses these keys during composition, which Safari reports only through `keyCode`.
      if (event.isComposing || event.keyCode === 229) return;
      if (event.key === "Enter") this.submit();
      else if (event.key === "Escape") this.close();
      else return;
      event.preventDefault();
    };
  }

  open(options: EditOptions): void {
    this.options = options;
    const { label, text, everywhere } = options;
    Object.assign(this.input, { value: text, placeholder: label, ariaLabel: label });
    this.scopeCheckbox.checked = everywhere ?? false;
    this.scopeLabel.hidden = everywhere === undefined;
    this.element.hidden = false;
    this.input.focus({ preventScroll: true });
    this.input.select();
  }

  close(): void {
    if (this.element.contains(document.activeElement)) this.root.focus({ preventScroll: true });
    this.element.hidden = true;
  }

  /** Close the editor, and save its text if the user has changed it. */
  commit(): void {
    if (this.element.hidden) return;
    if (this.input.value.trim() === this.options?.text) this.close();
    else this.submit();
  }

  private submit(): void {
    if (!this.canSave()) return;
    const text = this.input.value.trim();
    this.close();
    if (text) this.options?.onSubmit(text, this.scopeCheckbox.checked);
  }
}
