export type KeyBindings = Record<string, (event: KeyboardEvent) => void>;

/** Return the keyboard focus to the notebook cell that contains `root`. */
export function focusNotebookCell(root: HTMLElement): void {
  root.closest<HTMLElement>(".jp-Cell")?.focus();
}

/** Whether the event targets a form control, which needs keys for text entry and navigation. */
export function isFormControlEvent(event: KeyboardEvent): boolean {
  return event.target instanceof Element && event.target.matches("input, select, textarea");
}

/** Whether a key press is Enter or Space on a button. */
function isButtonActivation({ key, target }: KeyboardEvent): boolean {
  return (key === "Enter" || key === " ") && target instanceof HTMLButtonElement;
}

/** Bind keys anywhere in `root`, except with Alt, Ctrl or Meta, or where a control uses them. */
export function bindKeys(root: HTMLElement, bindings: KeyBindings | (() => KeyBindings)): void {
  root.addEventListener("keydown", (event) => {
    const handler = (typeof bindings === "function" ? bindings() : bindings)[event.key];
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
    if (!handler || hasModifier || isFormControlEvent(event) || isButtonActivation(event)) return;
    event.preventDefault();
    event.stopPropagation();
    root.focus({ preventScroll: true }); // the handler may replace the focused element
    handler(event);
  });
}

/** Return the keyboard focus to the notebook when Escape is pressed in `root`. */
export function bindEscapeToNotebook(root: HTMLElement): void {
  root.addEventListener("keydown", (event) => event.key === "Escape" && focusNotebookCell(root));
}
