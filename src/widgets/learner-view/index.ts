import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "../../core/slides/slides.css";
import "./learner.css";
import { AsyncView } from "../../core/async-view";
import { createRoot, h, setChildren } from "../../core/dom";
import { formatCount } from "../../core/format";
import { bindEscapeToNotebook } from "../../core/keyboard";
import { RpcClient } from "../../core/rpc-client";
import { Tooltip } from "../../core/tooltip";
import { TraitStore } from "../../core/trait-store";
import {
  buildEditChanges,
  createStudentSelect,
  EDIT_TRAITS,
  getEdits,
  getStudentIndex,
} from "./current-student";
import { LearnerHistory } from "./learner-history";
import { SuggestionList } from "./suggestion-list";
import { Timeline } from "./timeline";
import { TopicList } from "./topic-list";
import { type Requests, SCORE_COMPONENTS, type Store, type Traits } from "./types";

function createResetButton(traits: Store): HTMLElement {
  const defaults = traits.get("_default_balance");
  const button = h("button", "lector-control", {
    title: "Go back to the model's own estimates and balance",
    hidden: traits.isReport,
    onclick: () => traits.set({ ...buildEditChanges(traits, {}), balance: defaults }),
  });
  traits.watch([...EDIT_TRAITS, "balance"], () => {
    const changeCount =
      Object.values(getEdits(traits)).flatMap(Object.keys).length +
      SCORE_COMPONENTS.filter((name) => traits.get("balance")[name] !== defaults[name]).length;
    button.disabled = !changeCount;
    setChildren(button, changeCount ? `Reset ${formatCount(changeCount, "change")}` : "Reset");
  });
  return button;
}

function render({ model, el, signal }: RenderProps<Traits>): void {
  const root = createRoot(el, "lector-learner", "A learner's interest and knowledge");
  const traits = new TraitStore(model, signal);
  const rpc = new RpcClient<Requests>(model, signal);
  const studentSelect = createStudentSelect(traits);
  const timeline = new Timeline(traits);
  const topics = new TopicList(traits, new Tooltip(root));
  const highlightTopics = (names: string[]) => topics.highlightTopics(names);
  const suggestions = new SuggestionList(traits, rpc, root, highlightTopics);
  const view = new AsyncView(h("div", "", topics.element, suggestions.element));
  const controls = [studentSelect, timeline.element, createResetButton(traits)];
  root.append(h("div", "lector-toolbar", ...controls), view.element);
  traits.watch(["student"], () => {
    const index = getStudentIndex(traits);
    const responses = Promise.all([rpc.request("course"), rpc.request("history", index)]);
    // Until the response arrives, these controls belong to the previous student.
    timeline.clear();
    topics.element.inert = true;
    void view.load(responses, ([course, history]) => {
      topics.element.inert = false;
      timeline.showHistory(history);
      topics.showLearner(new LearnerHistory(course, history));
    });
  });
  bindEscapeToNotebook(root);
}

export default { render };
