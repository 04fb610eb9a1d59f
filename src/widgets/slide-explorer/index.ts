import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "../../core/slides/slides.css";
import "./explorer.css";
import { createToggleGroup } from "../../core/controls";
import { createRoot, h } from "../../core/dom";
import { bindKeys, focusNotebookCell } from "../../core/keyboard";
import { RpcClient } from "../../core/rpc-client";
import { CourseNavigator } from "../../core/slides/course-navigator";
import { createPager, Filmstrip } from "../../core/slides/page-controls";
import { ThumbnailLoader } from "../../core/slides/slide-image";
import { Tooltip } from "../../core/tooltip";
import { TraitStore } from "../../core/trait-store";
import { createOverview } from "./overview";
import { createMetricsPanel, ReadingMetrics } from "./reading-metrics";
import { createSearchBox } from "./search-box";
import { createSlidePanel } from "./slide-panel";
import { createSuggestedPages } from "./suggested-pages";
import { TopicSlides } from "./topic-slides";
import type { Context, Requests, Traits } from "./types";

function render({ model, el, signal }: RenderProps<Traits>): void {
  const root = createRoot(el, "lector-explorer", "Slide explorer");
  const traits = new TraitStore(model, signal);
  const rpc = new RpcClient<Requests>(model, signal);
  const course = new CourseNavigator(traits);
  const thumbnails = new ThumbnailLoader(rpc, signal);
  const tooltip = new Tooltip(root);
  const metrics = traits.get("_has_logs")
    ? rpc.requestLater("reading").then((reading) => new ReadingMetrics(reading, traits, rpc))
    : null;
  const context: Context = { traits, rpc, course, thumbnails, tooltip, metrics };

  const filmstrip = new Filmstrip(course, thumbnails);
  const topicSlides = new TopicSlides(context, filmstrip);
  const search = createSearchBox(context, root, topicSlides);
  const pager = createPager(course, root);
  const viewToggle = createToggleGroup(traits, "view", { slide: "Slide", overview: "Overview" });
  const toolbar = h("div", "lector-toolbar", ...pager, search, viewToggle);
  const views = {
    slide: createSlidePanel(context, root, createMetricsPanel(context, filmstrip)),
    overview: createOverview(context),
  };
  const suggestions = createSuggestedPages(context, root);
  const strips = [topicSlides.element, suggestions, filmstrip.element];
  root.prepend(toolbar, views.slide, views.overview, ...strips);
  traits.watch(["view"], () => {
    for (const [name, view] of Object.entries(views)) view.hidden = name !== traits.get("view");
    for (const element of [suggestions, filmstrip.element]) element.hidden = views.slide.hidden;
    tooltip.hide();
  });

  bindKeys(root, {
    "/": () => search.querySelector("input")?.focus(),
    Escape: () => (topicSlides.element.hidden ? focusNotebookCell(root) : topicSlides.clear()),
  });
}

export default { render };
