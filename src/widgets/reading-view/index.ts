import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "../../core/slides/slides.css";
import "./reading.css";
import { createToggleGroup, createTraitSelect } from "../../core/controls";
import { createRoot, h } from "../../core/dom";
import { bindKeys, focusNotebookCell } from "../../core/keyboard";
import { RpcClient } from "../../core/rpc-client";
import { ThumbnailLoader } from "../../core/slides/slide-image";
import { getStudentLabel } from "../../core/student-names";
import { Tooltip } from "../../core/tooltip";
import { TraitStore } from "../../core/trait-store";
import { createHeatmapPane } from "./heatmap-pane";
import { createLecturePane } from "./lecture-pane";
import type { Context, Requests, Store, Traits } from "./types";

function render({ model, el, signal }: RenderProps<Traits>): void {
  const root = createRoot(el, "lector-reading", "Reading view");
  const traits = new TraitStore(model, signal);
  const rpc = new RpcClient<Requests>(model, signal);
  const thumbnails = new ThumbnailLoader(rpc, signal);
  const context: Context = { traits, rpc, thumbnails, tooltip: new Tooltip(root) };

  const [heatmap, lecture] = [createHeatmapPane(context), createLecturePane(context)];
  const getPane = () => (traits.get("view") === "lecture" ? lecture : heatmap);
  const labels = { materials: "Materials", weeks: "Weeks", pages: "Pages", lecture: "Minutes" };
  const viewToggle = createToggleGroup(traits, "view", labels, "lector-views");
  const controls = [...heatmap.controls, ...lecture.controls, createStudentSelect(traits)];
  root.prepend(
    h("div", "lector-toolbar", ...controls, viewToggle),
    heatmap.element,
    lecture.element,
  );
  traits.watch(["view"], () => {
    for (const pane of [heatmap, lecture]) pane.element.hidden = pane !== getPane();
    context.tooltip.hide();
  });

  const handleEscape = () =>
    traits.get("student") === null ? focusNotebookCell(root) : traits.set({ student: null });
  bindKeys(root, () => ({ ...getPane().keys, Escape: handleEscape }));
}

function createStudentSelect(traits: Store): HTMLSelectElement {
  const students = traits.get("_students");
  const options = students.map((id): [string | null, string] => [id, id]);
  const select = createTraitSelect(traits, "student", "Student", [
    [null, "No student"],
    ...options,
  ]);
  traits.watch(["_student_names"], () => {
    for (const [index, option] of [...select.options].slice(1).entries()) {
      option.text = getStudentLabel(traits, students[index] ?? "");
    }
  });
  return select;
}

export default { render };
