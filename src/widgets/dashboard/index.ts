import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "../../core/chip.css";
import "./dashboard.css";
import { createButton } from "../../core/controls";
import { createRoot, h, observeResize, setChildren } from "../../core/dom";
import { focusNotebookCell } from "../../core/keyboard";
import { RpcClient } from "../../core/rpc-client";
import { TraitStore } from "../../core/trait-store";
import { createPlanSummary, createSelectionChips } from "./selection-bar";
import { createTabList } from "./tab-list";
import { TabPanel } from "./tab-panel";
import type { Context, DashboardRequests, Tab, Traits } from "./types";

/** The minimum width, in pixels, at which the map fits beside another view. */
const MIN_SIDE_BY_SIDE_WIDTH = 1080;

const SETUP_TAB: Tab = { name: "setup", label: "Setup", missing: null };

function render({ model, el, signal, host }: RenderProps<Traits>): void {
  const root = createRoot(el, "lector-dashboard", "Course dashboard");
  let controller: AbortController | undefined;
  new TraitStore(model, signal).watch(["_revision"], () => {
    if (root.contains(document.activeElement)) root.focus({ preventScroll: true });
    controller?.abort();
    controller = new AbortController();
    const traits = new TraitStore(model, AbortSignal.any([signal, controller.signal]));
    renderTabs({ traits, host, rpc: new RpcClient<DashboardRequests>(model, traits.signal) }, root);
  });
  root.addEventListener("keydown", (event) => {
    const isInPanel = (event.target as Element).closest(".lector-tabpanels");
    if (event.key === "Escape" && !isInPanel) focusNotebookCell(root);
  });
}

/** Render one revision of the course. */
function renderTabs(context: Context, root: HTMLElement): void {
  const { traits } = context;
  const tabs = traits.isReport ? traits.get("_tabs") : [...traits.get("_tabs"), SETUP_TAB];
  const panels = tabs.map((tab) => new TabPanel(context, tab));
  const entries = panels.map((panel) => [panel.tab.name, panel]);
  const panelsByName = Object.fromEntries(entries) as Record<Tab["name"], TabPanel>;
  const mapPanel = panelsByName.students;

  let [isMapEnabled, wasToggled] = [true, false];
  const onclick = () => {
    [isMapEnabled, wasToggled] = [!isMapEnabled, true];
    void updateLayout();
  };
  const title = "Show the map of students beside this view";
  const toggle = createButton("Map", { title, onclick });
  const body = h("div", "lector-tabpanels", ...panels.map((panel) => panel.element));
  const chips = createSelectionChips(traits, root);
  const planSummary = createPlanSummary(context, panelsByName.risk);
  const selectionBar = h("div", "lector-selection-bar", chips, planSummary);
  const updateLayout = async () => {
    const current = panelsByName[traits.get("tab")];
    selectionBar.hidden = current === panelsByName.setup;
    const isFullWidth = current === mapPanel || current === panelsByName.setup;
    toggle.hidden =
      isFullWidth || mapPanel.tab.missing !== null || root.clientWidth < MIN_SIDE_BY_SIDE_WIDTH;
    toggle.ariaPressed = String(isMapEnabled);
    const isMapBeside = isMapEnabled && !toggle.hidden;
    mapPanel.element.classList.toggle("lector-side-by-side", isMapBeside);
    for (const panel of panels)
      panel.element.hidden = panel !== current && !(panel === mapPanel && isMapBeside);
    await current.open();
    // The kernel handles requests sequentially, so the current tab is opened before the map.
    if (mapPanel.element.hidden) return;
    if (await mapPanel.open()) return mapPanel.hideRepeatedNotes(panelsByName[traits.get("tab")]);
    if (!isMapBeside || wasToggled) return;
    isMapEnabled = false; // the map failed, so it must not take a third of the width
    void updateLayout();
  };

  const simulatedBadge =
    traits.get("_is_simulated") &&
    h("span", "lector-simulated", { title: "No real student is shown" }, "Simulated students");
  const tabBar = h("div", "lector-tab-bar", createTabList(traits, tabs), simulatedBadge, toggle);
  setChildren(root, tabBar, selectionBar, body);
  traits.watch(["tab"], updateLayout);
  observeResize(root, traits.signal, updateLayout);
}

export default { render };
