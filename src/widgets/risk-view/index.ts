import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "../../core/slides/slides.css";
import "./risk.css";
import { createRoot, h } from "../../core/dom";
import { bindEscapeToNotebook } from "../../core/keyboard";
import { RpcClient } from "../../core/rpc-client";
import { TraitStore } from "../../core/trait-store";
import { createStudentDetail } from "./student-detail";
import { createStudentList } from "./student-list";
import type { RiskRequests, Traits } from "./types";

const NO_RANKING_MESSAGE =
  "A list of names would be no better than a guess. More students or weeks may help.";

function render({ model, el, signal }: RenderProps<Traits>): void {
  const root = createRoot(el, "lector-risk", "Students at risk");
  const traits = new TraitStore(model, signal);
  const { verdict, notes, students } = traits.get("_summary");
  const messages = students.length ? notes : [NO_RANKING_MESSAGE, ...notes];
  const lines = messages.map((message) => h("div", "lector-note", message));
  root.append(h("div", "lector-risk-verdict", verdict, ...lines));
  if (students.length) {
    const rpc = new RpcClient<RiskRequests>(model, signal);
    const list = createStudentList(traits, root);
    root.append(h("div", "lector-risk-body", list, createStudentDetail(traits, rpc, root)));
  }
  bindEscapeToNotebook(root);
}

export default { render };
