import { h, setChildren } from "./dom";

/** A tooltip that follows the pointer and stays inside `root`. */
export class Tooltip {
  private readonly element = h("div", "lector-tooltip", { hidden: true, role: "tooltip" });

  constructor(private readonly root: HTMLElement) {
    root.append(this.element);
  }

  show(event: MouseEvent, heading: string, ...lines: string[]): void {
    setChildren(this.element, h("b", "", heading), ...lines.map((line) => h("div", "", line)));
    this.element.hidden = false;
    const bounds = this.root.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = this.element;
    const left = Math.min(event.clientX - bounds.left + 12, bounds.width - width - 6);
    const topIfBelow = event.clientY - bounds.top + 16;
    const top = topIfBelow + height < bounds.height ? topIfBelow : topIfBelow - height - 26;
    this.element.style.translate = `${Math.max(0, left)}px ${top}px`;
  }

  hide(): void {
    this.element.hidden = true;
  }
}
