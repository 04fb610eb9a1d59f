import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "../../core/slides/slides.css";
import "./jumps.css";
import { AsyncView } from "../../core/async-view";
import { createRoot } from "../../core/dom";
import { bindKeys, focusNotebookCell } from "../../core/keyboard";
import { RpcClient } from "../../core/rpc-client";
import { type Page, ThumbnailLoader } from "../../core/slides/slide-image";
import { Tooltip } from "../../core/tooltip";
import { TraitStore } from "../../core/trait-store";
import { JumpCounts } from "./jump-counts";
import { JumpView } from "./jump-view";
import { createToolbar } from "./toolbar";
import type { Requests, Traits } from "./types";

function render({ model, el, signal }: RenderProps<Traits>): void {
  const root = createRoot(el, "lector-jumps", "Jump map");
  const traits = new TraitStore(model, signal);
  const rpc = new RpcClient<Requests>(model, signal);
  const view: JumpView = new JumpView({
    traits,
    thumbnails: new ThumbnailLoader(rpc, signal),
    tooltip: new Tooltip(root),
    hoverPage: (page) => view.focusPage(page),
    togglePage: ({ page }) => {
      // The update replaces the target cards, which would lose the keyboard focus.
      if (document.activeElement?.matches(".lector-card")) root.focus({ preventScroll: true });
      traits.set({ page: page === traits.get("page") ? null : page });
    },
  });
  const asyncView = new AsyncView(view.element);
  root.prepend(createToolbar(traits), asyncView.element);

  traits.watch(["material", "direction", "min_distance", "student_type", "selected"], () => {
    const response = rpc.request("jumps", traits.get("material"));
    void asyncView.load(response, (jumps) => view.showCounts(new JumpCounts(jumps, traits)));
  });
  traits.watch(["page"], () => view.focusPage(null));

  const selectPage = (page: Page | undefined) => page && traits.set({ page: page.page });
  const moveBy = (offset: number) =>
    selectPage(view.pages[view.selectedPage ? view.pages.indexOf(view.selectedPage) + offset : 0]);
  bindKeys(root, {
    ArrowLeft: () => moveBy(-1),
    ArrowRight: () => moveBy(1),
    Home: () => selectPage(view.pages[0]),
    End: () => selectPage(view.pages.at(-1)),
    Escape: () =>
      traits.get("page") === null ? focusNotebookCell(root) : traits.set({ page: null }),
  });
}

export default { render };
