import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { IDocumentWidget } from "@jupyterlab/docregistry";
import { h } from "../core/dom";

const WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json";
const MODEL_NOT_FOUND_TEXT = "Error displaying widget: model not found";
const CAPTION = "This is a still picture. Run the notebook's cells again for the interactive view.";

interface Output {
  data: Record<string, unknown>;
  metadata: Record<string, unknown>;
}

/** The part of JupyterLab's notebook widget that this plugin reads. */
interface Notebook {
  widgets: {
    outputArea?: {
      model: { get(index: number): Output | undefined };
      widgets: { node: HTMLElement }[];
    };
  }[];
}

/** Yield each output that is a Lector widget, with its model id and its DOM node. */
function* iterateWidgetOutputs(notebook: Notebook): Generator<[Output, string, HTMLElement]> {
  for (const { outputArea } of notebook.widgets) {
    for (const [index, { node }] of outputArea?.widgets.entries() ?? []) {
      const output = outputArea?.model.get(index);
      const view = output?.data[WIDGET_MIME_TYPE] as { model_id: string } | undefined;
      if (view && output?.metadata.lector) yield [output, view.model_id, node];
    }
  }
}

function createPreviewFigure({ data }: Output): HTMLElement {
  if (!data["text/plain"]) return h("span"); // a finished progress bar
  const image = h("img", "", { alt: String(data["text/plain"]) });
  const rasterType = ["image/png", "image/jpeg"].find((mime) => mime in data);
  image.src = rasterType
    ? `data:${rasterType};base64,${data[rasterType]}`
    : `data:image/svg+xml,${encodeURIComponent(String(data["image/svg+xml"]))}`;
  image.style.cssText = "display: block; width: 640px; max-width: 100%";
  const caption = h("figcaption", "", CAPTION);
  caption.style.cssText = "margin-top: 6px; color: var(--jp-ui-font-color2)";
  const figure = h("figure", "lector-preview", image, caption);
  figure.style.cssText = "margin: 0 0 12px; font: var(--jp-ui-font-size1) var(--jp-ui-font-family)";
  return figure;
}

/**
 * ipywidgets shows "Loading widget..." until a kernel responds, and an error if the kernel lacks
 * the model. Replace both with the preview image, which a widget removes when it renders.
 */
function observeNotebook(panel: IDocumentWidget): MutationObserver {
  const notebook = panel.content as unknown as Notebook;
  const savedIds = new Set<string>(); // ids from the file, so that a new widget does not flicker
  const insertPreviews = () => {
    for (const [output, id, node] of iterateWidgetOutputs(notebook)) {
      const container = node.querySelector(".jp-OutputArea-output.lm-Panel");
      if (!container || container.childElementCount) continue;
      if (savedIds.has(id) || container.textContent === MODEL_NOT_FOUND_TEXT)
        container.replaceChildren(createPreviewFigure(output));
    }
  };
  void panel.context.ready.then(() => {
    const text = JSON.stringify(panel.context.model.toJSON());
    for (const [, id] of text.matchAll(/"model_id":"([^"]+)"/g)) savedIds.add(id as string);
    insertPreviews();
  });
  const observer = new MutationObserver((records) => {
    if (records.some(({ target }) => !(target as Element).closest(".lector, .cm-editor")))
      insertPreviews();
  });
  observer.observe(panel.node, { childList: true, subtree: true });
  return observer;
}

export const previewPlugin: JupyterFrontEndPlugin<void> = {
  id: "lector-widgets:stills",
  description: "Shows a saved widget's picture when no kernel has the widget.",
  autoStart: true,
  activate(app) {
    app.docRegistry.addWidgetExtension("Notebook", {
      createNew(panel: IDocumentWidget) {
        const observer = observeNotebook(panel);
        panel.disposed.connect(() => observer.disconnect());
      },
    });
  },
};
