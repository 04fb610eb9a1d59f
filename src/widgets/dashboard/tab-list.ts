import { h } from "../../core/dom";
import type { Store, Tab } from "./types";

/** Create the tab list. Arrow keys only move the focus, since opening a tab may be slow. */
export function createTabList(traits: Store, tabs: Tab[]): HTMLElement {
  const buttons = tabs.map(({ name, label }) => {
    const onclick = () => traits.set({ tab: name });
    return h("button", "", { role: "tab", onclick }, label);
  });
  // A tab that needs pages becomes unavailable once the logs are known to have none.
  traits.watch(["_tabs"], () => {
    for (const [i, button] of buttons.entries()) {
      const missing = traits.get("_tabs")[i]?.missing;
      button.classList.toggle("lector-unavailable", Boolean(missing));
      button.title = missing ?? "";
    }
  });
  traits.watch(["tab"], () => {
    for (const [i, button] of buttons.entries()) {
      const isCurrent = tabs[i]?.name === traits.get("tab");
      Object.assign(button, { ariaSelected: String(isCurrent), tabIndex: isCurrent ? 0 : -1 });
    }
  });
  const onkeydown = (event: KeyboardEvent) => {
    const index = buttons.indexOf(event.target as HTMLButtonElement);
    const nextIndex = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (nextIndex === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    buttons.at(nextIndex % buttons.length)?.focus();
  };
  return h("div", "lector-tabs", { role: "tablist", ariaLabel: "Views", onkeydown }, ...buttons);
}
