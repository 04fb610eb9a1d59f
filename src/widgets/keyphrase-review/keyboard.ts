import { h } from "../../core/dom";
import { isFormControlEvent } from "../../core/keyboard";

/** A keyboard command. One with a `label` appears in the legend, as a button where possible. */
export interface Command {
  /** Values of `KeyboardEvent.key` in lower case. */
  keys: string[];
  keyLabel?: string;
  label?: string;
  /** Whether holding the key down repeats the command. Decisions never repeat. */
  isRepeatable?: boolean;
  run(shift: boolean, key: string): void;
}

/** Bind `commands` in `root`, and stop all key events from reaching the notebook. */
export function bindCommands(root: HTMLElement, commands: Command[]): void {
  root.addEventListener("keydown", (event) => {
    event.stopPropagation();
    const key = getKeyName(event);
    const isButtonActivation = event.target !== root && (key === "enter" || key === " ");
    if (isButtonActivation || (isFormControlEvent(event) && key !== "escape")) return;
    if (key === "escape" && event.target !== root) return root.focus({ preventScroll: true });
    const command = commands.find(({ keys }) => keys.includes(key));
    if (!command) return;
    event.preventDefault();
    if (event.target !== root) root.focus({ preventScroll: true });
    if (command.isRepeatable || !event.repeat) command.run(event.shiftKey, key);
  });
  // After a click, Enter must finish the slide and not press that button again.
  root.addEventListener("click", (event) => {
    const focused = document.activeElement;
    if (event.detail && focused?.matches("button, summary")) root.focus({ preventScroll: true });
  });
}

function getKeyName(event: KeyboardEvent): string {
  // Use the physical key for digits, since they need Shift in some keyboard layouts.
  const key = /^Digit(\d)$/.exec(event.code)?.[1] ?? event.key.toLowerCase();
  if (event.altKey) return `alt+${key}`;
  return event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}${key}` : key;
}

/** Create the on-screen list of keys. */
export function createKeyLegend(commands: Command[]): HTMLElement {
  const entries = commands
    .filter(({ label }) => label)
    .map(({ keys, keyLabel, label, run }) => {
      const [key = ""] = keys;
      const children = [h("kbd", "", keyLabel ?? key.toUpperCase()), label];
      if (keyLabel && keys.length !== 1) return h("span", "lector-note", ...children);
      const onclick = (event: MouseEvent) => run(event.shiftKey, key);
      return h("button", "lector-key", { onclick, tabIndex: -1 }, ...children);
    });
  return h("div", "lector-keys", { role: "group", ariaLabel: "Keys" }, ...entries);
}
