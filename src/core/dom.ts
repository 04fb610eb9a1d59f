type Child = Node | string | false | null | undefined;
export type Properties<E> = Partial<Omit<E, "style">> & { style?: Record<string, string> };

/**
 * Create an element, as in hyperscript: `args` are optional properties, then the children.
 * Strings become text nodes, so user input is never parsed as markup.
 */
export function h<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className = "",
  ...args: [Properties<HTMLElementTagNameMap[K]>, ...Child[]] | Child[]
): HTMLElementTagNameMap[K] {
  const hasProperties = args[0]?.constructor === Object;
  const { style = {}, ...properties } = (hasProperties ? args.shift() : {}) as Properties<object>;
  const element = Object.assign(document.createElement(tag), properties);
  if (className) element.className = className;
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  setChildren(element, ...(args as Child[]));
  return element;
}

export function createSvgElement(tag: string, attributes: Record<string, string | number> = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** Replace an element's children. */
export function setChildren(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

/** Create a widget's root element inside `el`. The notebook's shortcuts do not apply in it. */
export function createRoot(el: HTMLElement, className: string, label: string): HTMLElement {
  const properties = { tabIndex: 0, role: "group", ariaLabel: label };
  const root = h("div", `lector ${className} mathjax_ignore`, properties);
  root.dataset.lmSuppressShortcuts = "true";
  // Lumino matches shortcuts on the focused element, before the event bubbles to the root.
  root.addEventListener("focusin", ({ target }) => {
    (target as HTMLElement).dataset.lmSuppressShortcuts = "true";
  });
  el.append(root);
  return root;
}

/** Call `onResize` whenever `element` changes size, until `signal` aborts. */
export function observeResize(element: Element, signal: AbortSignal, onResize: () => void): void {
  const observer = new ResizeObserver(onResize);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}
