import { createButton } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import { formatCount } from "../../core/format";
import { RpcClient } from "../../core/rpc-client";
import { getStudentLabel } from "../../core/student-names";
import type { PlanStep, RiskRequests } from "../risk-view/types";
import type { TabPanel } from "./tab-panel";
import type { Context, Store, Traits } from "./types";

/** Whether the selection is exactly the chosen student, as after a click on the map. */
export function isOnlyChosenSelected(traits: Store): boolean {
  const ids = traits.get("selection");
  return ids.length === 1 && ids[0] === traits.get("student");
}

/** Create a chip for each part of the shared selection, with a button that clears it. */
export function createSelectionChips(traits: Store, root: HTMLElement): HTMLElement {
  const element = h("div", "lector-chips", { role: "status", ariaLabel: "Selection" });
  const createChip = (kind: string, text: string, clearChanges: Partial<Traits>) => {
    const onclick = () => {
      root.focus({ preventScroll: true }); // the update removes this button
      traits.set(clearChanges);
    };
    const title = `Clear the ${kind.toLowerCase()}`;
    const clearButton = h("button", "", { title, ariaLabel: title, onclick }, "×");
    const label = h("b", "lector-clip", { title: text }, text);
    return h("span", "lector-chip", h("span", "lector-note", kind), label, clearButton);
  };
  const hasMap = traits.get("_tabs").some(({ name, missing }) => name === "students" && !missing);
  const hint = hasMap
    ? "Whole class. Lasso or click students on the map, or click a topic."
    : "Click a topic to follow it through the slides.";
  traits.watch(["selection", "student", "topic", "_student_names"], () => {
    const ids = traits.get("selection");
    const [student, topic] = [traits.get("student"), traits.get("topic")];
    const isSingle = isOnlyChosenSelected(traits);
    const studentReset = { student: null, ...(isSingle && { selection: [] }) };
    const countText = formatCount(ids.length, "student");
    setChildren(
      element,
      ids.length > 0 && !isSingle && createChip("Selection", countText, { selection: [] }),
      student && createChip("Student", getStudentLabel(traits, student), studentReset),
      topic && createChip("Topic", topic, { topic: null }),
    );
    if (!element.children.length) setChildren(element, h("span", "lector-note lector-clip", hint));
  });
  return element;
}

/** Create a one-line study plan for the chosen student. Each step opens its slide. */
export function createPlanSummary({ traits }: Context, riskPanel: TabPanel): HTMLElement {
  const element = h("div", "lector-plan-summary", { role: "group", ariaLabel: "Study plan" });
  const createNote = (text: string) => h("span", "lector-note", text);
  const createStep = (step: PlanStep, i: number, steps: PlanStep[]) => {
    const { material, page, topic, title, why } = step;
    if (page === null) return [h("b", "", { title: why }, title)]; // a material with no deck
    const onclick = () => traits.set({ tab: "slides", material, page });
    const label = `${title}, ${material}, page ${page}`;
    const properties = { title: label, ariaLabel: label, onclick };
    const button = createButton(`p. ${page}`, properties);
    const isContinued = steps[i - 1]?.topic === topic;
    return isContinued ? [button] : [h("b", "", { title: why }, topic), button];
  };
  let rpc: RpcClient<RiskRequests> | undefined;
  const loadPlan = async (student: string): Promise<HTMLElement[]> => {
    const model = await riskPanel.open();
    if (!model) return [createNote("There is none. The Risk tab says why.")];
    const { students } = model.get("_summary");
    if (!students.length)
      return [createNote("There is none, as the risk model does not beat chance.")];
    if (!students.some((row) => row.student === student)) return [createNote("There is none.")];
    rpc ??= new RpcClient<RiskRequests>(model, traits.signal);
    const { plan } = await rpc.request("student", student);
    if (plan === null) return [createNote("Plans need decks that match the logs.")];
    return plan.length ? plan.flatMap(createStep) : [createNote("Nothing to reread.")];
  };
  const showPlan = (...children: HTMLElement[]) =>
    setChildren(element, h("span", "lector-heading", "Study plan"), ...children);

  traits.watch(["student", "tab"], async () => {
    const student = traits.get("student");
    element.hidden = !student || traits.get("tab") === "risk" || riskPanel.tab.missing !== null;
    if (!student || element.hidden || element.dataset.student === student) return;
    element.dataset.student = student;
    showPlan(createNote("Working it out…"));
    const children = await loadPlan(student).catch((error: Error) => [createNote(error.message)]);
    if (element.dataset.student === student) showPlan(...children);
  });
  return element;
}
