import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "./latent.css";
import { createRoot, h } from "../../core/dom";
import { RpcClient } from "../../core/rpc-client";
import { Tooltip } from "../../core/tooltip";
import { TraitStore } from "../../core/trait-store";
import { loadColumn } from "./data";
import { bindPlotKeys, bindPlotPointer } from "./interaction";
import { Plot } from "./plot";
import { PlotController } from "./plot-controller";
import { createScoreFilter } from "./score-filter";
import { bindLocalComparison, StudentSelection } from "./selection";
import { createSelectionPanel } from "./selection-panel";
import { StudentTooltip } from "./student-tooltip";
import { createAxisSelects, createToolbar, createZoomButtons } from "./toolbar";
import type { Requests, Traits } from "./types";

async function render({ model, el, signal }: RenderProps<Traits>): Promise<void> {
  const root = createRoot(el, "lector-latent", "Map of students");
  const traits = new TraitStore(model, signal);
  const rpc = new RpcClient<Requests>(model, signal);
  const name = traits.get("_outcome_column");
  const result = name === null ? null : await loadColumn(rpc, name);
  const plot = new Plot(signal);
  const selection = new StudentSelection(traits);
  if (traits.isReport) bindLocalComparison(traits, rpc, selection);
  const tooltip = new StudentTooltip(traits, plot, new Tooltip(root));
  const { notice, countLabel } = new PlotController(traits, rpc, plot, selection, result);

  const lasso = h("button", "lector-control lector-lasso", { ariaPressed: "false" }, "Lasso");
  lasso.title = "Drag to select, as with Shift held";
  lasso.onclick = () => {
    lasso.ariaPressed = String(plot.element.classList.toggle("lector-lasso-mode"));
  };
  const context = { plot, selection, tooltip };
  bindPlotPointer(context, () => lasso.ariaPressed === "true");
  bindPlotKeys(root, context);
  traits.watch(["projection", "axes", "score_range"], () => tooltip.focusStudent(null));

  const axisSelects = createAxisSelects(traits);
  const scoreFilter = result && createScoreFilter(traits, result);
  const selectionPanel = createSelectionPanel(traits, selection);
  const sidebar = h("div", "lector-sidebar", axisSelects, scoreFilter, selectionPanel);
  const zoomButtons = createZoomButtons(plot);
  const viewport = h("div", "lector-viewport", plot.element, countLabel, zoomButtons, notice);
  root.prepend(createToolbar(traits, plot, lasso), h("div", "lector-body", viewport, sidebar));
  await tooltip.load(rpc);
}

export default { render };
