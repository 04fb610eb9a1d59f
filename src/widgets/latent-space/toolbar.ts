import { createButton, createToggleButton, createTraitSelect } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import type { Plot } from "./plot";
import type { Store, Traits } from "./types";

const COLUMN_KIND_LABELS = { result: "Results", feature: "Features", extra: "More" };

function createProjectionSelect(traits: Store): HTMLSelectElement {
  const options: [Traits["projection"], string][] = [
    ["latent", "β-VAE"],
    ["pca", "PCA"],
  ];
  // A report stores UMAP only if it was the current projection.
  if (!traits.isReport || traits.get("projection") === "umap") options.push(["umap", "UMAP"]);
  return createTraitSelect(traits, "projection", "Projection", options);
}

function createColorSelect(traits: Store): HTMLSelectElement {
  const select = h("select", "lector-control", { ariaLabel: "Colour by", title: "Colour by" });
  select.onchange = () => traits.set({ colour: select.selectedIndex ? select.value : null });
  traits.watch(["_columns"], () => {
    const groups = Object.entries(COLUMN_KIND_LABELS).map(([kind, label]) => {
      const columns = traits.get("_columns").filter((column) => column[1] === kind);
      const options = columns.map(([value]) => h("option", "", { value }, value));
      return options.length > 0 && h("optgroup", "", { label }, ...options);
    });
    setChildren(select, h("option", "", { value: "" }, "No colour"), ...groups);
  });
  traits.watch(["_columns", "colour"], () => {
    select.value = traits.get("colour") ?? "";
  });
  return select;
}

export function createToolbar(traits: Store, plot: Plot, lasso: HTMLElement): HTMLElement {
  const clouds = createToggleButton(traits, "marks", "clouds", "Clouds");
  const toggleArrows = () => traits.set({ arrows: !traits.get("arrows") });
  const arrows = createButton("Arrows", { title: "Show where values grow", onclick: toggleArrows });
  traits.watch(["arrows", "projection"], () => {
    arrows.ariaPressed = String(traits.get("arrows"));
    clouds.disabled = traits.get("projection") !== "latent";
    clouds.title = clouds.disabled ? "Only the β-VAE has uncertainty" : "25 samples a student";
  });
  const selects = [createProjectionSelect(traits), createColorSelect(traits)];
  const points = createToggleButton(traits, "marks", "points", "Points");
  const marks = h("span", "lector-button-group", points, clouds);
  const onclick = () => plot.downloadImage();
  const download = createButton("PNG", { title: "Save the view as a picture", onclick });
  return h("div", "lector-toolbar", ...selects, marks, arrows, lasso, download);
}

/** Create the buttons that zoom and reset the camera. */
export function createZoomButtons(plot: Plot): HTMLElement {
  const { camera } = plot;
  const actions: [string, string, () => void][] = [
    ["−", "Zoom out", () => camera.zoomBy(0.8)],
    ["+", "Zoom in", () => camera.zoomBy(1.25)],
    ["Reset", "Reset the view", () => camera.reset()],
  ];
  const buttons = actions.map(([text, title, change]) => {
    const onclick = () => {
      change();
      plot.redrawMoving();
    };
    return createButton(text, { title, ariaLabel: title, onclick });
  });
  return h("span", "lector-button-group lector-zoom", ...buttons);
}

/** Create a dimension menu for each axis, shown if the model has more than three dimensions. */
export function createAxisSelects(traits: Store): HTMLElement {
  const dimensions = traits.get("_dimensions");
  const element = h("div", "lector-axes");
  traits.watch(["axes", "projection"], () => {
    element.hidden =
      traits.isReport || dimensions.length <= 3 || traits.get("projection") !== "latent";
    const axes = traits.get("axes");
    while (element.children.length > axes.length) element.lastChild?.remove();
    for (let axis = element.children.length; axis < axes.length; axis++) {
      const options = dimensions.map((name) => h("option", "", name));
      const select = h("select", "lector-control", { ariaLabel: `Axis ${axis + 1}` }, ...options);
      select.onchange = () => {
        // Choosing the dimension of another axis swaps the two.
        const [previous, dimension] = [traits.get("axes"), select.selectedIndex];
        const replaced = previous[axis] ?? 0;
        const swapped = previous.map((other) => (other === dimension ? replaced : other));
        traits.set({ axes: swapped.with(axis, dimension) });
      };
      element.append(select);
    }
    element.querySelectorAll("select").forEach((select, axis) => {
      select.selectedIndex = axes[axis] ?? 0;
    });
  });
  return element;
}
