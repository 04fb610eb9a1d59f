import type { AnyModel, Host, ResolvedWidget } from "@anywidget/types";
import type { HostModel } from "./model";

const REFERENCE_PREFIX = "anywidget:";

interface WidgetDefinition {
  initialize?(props: { model: AnyModel; signal: AbortSignal }): unknown;
  render?(props: { model: AnyModel; el: HTMLElement; signal: AbortSignal; host: Host }): unknown;
}

export interface MountOptions {
  /** The model id of the widget to render. */
  id: string;
  el: HTMLElement;
  /** Return the model with this id. It is called once per id. */
  findModel(id: string): HostModel | Promise<HostModel>;
  /** Aborting removes the widget, its children and their styles. */
  signal: AbortSignal;
}

/** Render a widget as anywidget does, with a `Host` through which it can render children. */
export async function mountWidget({ id, el, findModel, signal }: MountOptions): Promise<void> {
  const getModel = memoize(async (modelId) => findModel(modelId));
  const getWidget = memoize(async (modelId) => loadWidget(await getModel(modelId), host, signal));
  const host = {
    getModel: async (reference: string) =>
      (await getModel(parseModelId(reference))).createView(signal),
    getWidget: async (reference: string) => getWidget(parseModelId(reference)),
  } as Host;
  await (await getWidget(id)).render({ el });
}

async function loadWidget(model: HostModel, host: Host, signal: AbortSignal) {
  const definition = await importDefinition(String(model.get("_esm")));
  signal.throwIfAborted();
  const style = document.createElement("style");
  style.textContent = String(model.get("_css") ?? "");
  document.head.append(style);
  signal.addEventListener("abort", () => style.remove());
  const exports = await definition.initialize?.({ model: model.createView(signal), signal });
  registerCleanup(exports, signal);
  return {
    exports: typeof exports === "function" ? undefined : exports,
    async render({ el, signal: viewSignal }) {
      const renderSignal = AbortSignal.any(viewSignal ? [viewSignal, signal] : [signal]);
      if (renderSignal.aborted) return;
      const props = { model: model.createView(renderSignal), el, signal: renderSignal, host };
      registerCleanup(await definition.render?.(props), renderSignal);
    },
  } satisfies ResolvedWidget;
}

async function importDefinition(source: string): Promise<WidgetDefinition> {
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  try {
    const { default: definition } = await import(/* webpackIgnore: true */ url);
    return typeof definition === "function" ? definition() : definition;
  } finally {
    URL.revokeObjectURL(url);
  }
}

function registerCleanup(cleanup: unknown, signal: AbortSignal): void {
  if (typeof cleanup !== "function") return;
  if (signal.aborted) cleanup();
  else signal.addEventListener("abort", () => cleanup());
}

function parseModelId(reference: string): string {
  if (reference.startsWith(REFERENCE_PREFIX)) return reference.slice(REFERENCE_PREFIX.length);
  throw new Error(`A widget reference must start with "${REFERENCE_PREFIX}"; got "${reference}".`);
}

function memoize<T>(create: (id: string) => Promise<T>): (id: string) => Promise<T> {
  const cache = new Map<string, Promise<T>>();
  return (id) => {
    const value = cache.get(id) ?? create(id);
    cache.set(id, value);
    return value;
  };
}
