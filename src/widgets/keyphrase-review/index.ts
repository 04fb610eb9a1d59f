import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "../../core/slides/slides.css";
import "./review.css";
import { createRoot, h } from "../../core/dom";
import { RpcClient } from "../../core/rpc-client";
import { CourseNavigator } from "../../core/slides/course-navigator";
import { createPager, Filmstrip } from "../../core/slides/page-controls";
import { ThumbnailLoader } from "../../core/slides/slide-image";
import { TraitStore } from "../../core/trait-store";
import { createBlindCommands, createReadOnlyCommands, createReviewCommands } from "./commands";
import { bindCommands, type Command, createKeyLegend } from "./keyboard";
import { createNotices, createProgress, createStatusLine } from "./review-status";
import { SaveQueue } from "./save-queue";
import { TermEditor } from "./term-editor";
import { TermList } from "./term-list";
import type { Context, Requests, Traits } from "./types";

function render({ model, el, signal }: RenderProps<Traits>): void {
  const root = createRoot(el, "lector-review", "Keyphrase review");
  const traits = new TraitStore(model, signal);
  const rpc = new RpcClient<Requests>(model, signal);
  const course = new CourseNavigator(traits);
  const context: Context = { root, traits, rpc, course, saveQueue: new SaveQueue(rpc, course) };

  const filmstrip = new Filmstrip(course, new ThumbnailLoader(rpc, signal));
  const { count, bar } = createProgress(context, filmstrip);
  const terms = new TermList(context);
  const editor = new TermEditor(root, () => !context.saveQueue.isStalled);
  const { picks } = traits.get("_setup");
  let commands: Command[];
  if (traits.isReport) commands = createReadOnlyCommands(context, terms);
  else if (picks) commands = createBlindCommands(context, terms, picks);
  else commands = createReviewCommands(context, terms, editor);
  bindCommands(root, commands);

  const panel = [terms.heading, terms.list, editor.element, createStatusLine(context)];
  root.append(
    h("div", "lector-toolbar", ...createPager(course, root), count),
    bar,
    ...createNotices(context),
    h("div", "lector-slide-layout", terms.viewer.element, h("div", "lector-panel", ...panel)),
    createKeyLegend(commands),
    filmstrip.element,
  );
}

export default { render };
