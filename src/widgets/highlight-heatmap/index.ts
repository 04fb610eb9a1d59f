import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "./highlights.css";
import { AsyncView } from "../../core/async-view";
import { createRoot } from "../../core/dom";
import { RpcClient } from "../../core/rpc-client";
import { getStudentLabel } from "../../core/student-names";
import { Tooltip } from "../../core/tooltip";
import { TraitStore } from "../../core/trait-store";
import { bindInteraction } from "./interaction";
import { Section } from "./section";
import { SectionView } from "./section-view";
import { createToolbar } from "./toolbar";
import type { Context, Requests, Traits } from "./types";

function render({ model, el, signal }: RenderProps<Traits>): void {
  const root = createRoot(el, "lector-highlights", "Highlight heatmap");
  const traits = new TraitStore(model, signal);
  const rpc = new RpcClient<Requests>(model, signal);
  const context: Context = { traits, rpc, tooltip: new Tooltip(root) };
  const view = new SectionView(context);
  const asyncView = new AsyncView(view.element);
  const toolbar = createToolbar(context);
  root.prepend(toolbar.element, asyncView.element);

  traits.watch(["section"], () => {
    const name = traits.get("section");
    void asyncView.load(rpc.request("section", name), (response) => {
      const getLabel = (id: string) => getStudentLabel(traits, id);
      const section = new Section(name, response, traits.get("_students"), getLabel);
      toolbar.viewToggle.hidden = !section.slides.length;
      if (section.wordCount) view.showSection(section);
      else asyncView.setMessage("This section has no words. Choose another.");
    });
  });
  bindInteraction(root, view);
}

export default { render };
