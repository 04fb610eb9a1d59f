import { h, setChildren } from "../../core/dom";
import { formatCount, formatDuration, toPercent } from "../../core/format";
import { createSwatch } from "../../core/legend";
import { createSlideDialog, type Page, ThumbnailLoader } from "../../core/slides/slide-image";
import { getStudentLabel } from "../../core/student-names";
import { formatRisk, getListedStudents } from "./student-list";
import type { Client, PlanStep, Store, StudentResponse } from "./types";

const POSITIVE_COLOR = "var(--red)";
const NEGATIVE_COLOR = "var(--blue)";
const NO_SLIDES_MESSAGE = "A study plan needs decks that match the logged materials.";
const EMPTY_PLAN_MESSAGE =
  "Nothing to reread: no topic or material that this student neglected adds to their risk.";
const NOT_CHOSEN_MESSAGE = "First in the list. Click a row to choose a student.";
const INACTIVE_MESSAGE = "This student has read nothing up to the cut-off date.";
const UNLISTED_MESSAGE =
  "This account is in neither the gradebook nor the class list, so it may be staff.";

/** Create a diverging bar chart of the features that raise and lower a student's risk. */
function createContributionTable({ parts, remainder }: StudentResponse): HTMLElement {
  const maxMagnitude = Math.max(...parts.map((part) => Math.abs(part.contribution))) || 1;
  const rows = parts.map(({ kind, feature, standing, contribution }) => {
    const name = h("span", "lector-clip", { title: feature }, feature);
    const bar = createBar(contribution / maxMagnitude);
    return createRow(name, `${kind}, ${standing}`, contribution, bar);
  });
  if (remainder.count) {
    const name = h(
      "span",
      "lector-note lector-clip",
      formatCount(remainder.count, "other feature"),
    );
    rows.push(createRow(name, "together", remainder.contribution, h("span")));
  }
  const lowers = createSwatch("Lowers risk", NEGATIVE_COLOR);
  const raises = createSwatch("Raises risk", POSITIVE_COLOR);
  const note = h("span", "", "SHAP values, in log-odds. Low and high compare with classmates.");
  const legend = h("div", "lector-legend", lowers, raises, note);
  const table = h("div", "lector-risk-contributions", { role: "table", ariaLabel: "Why" }, ...rows);
  return h("section", "", h("div", "lector-heading", "Why"), table, legend);
}

function createRow(name: HTMLElement, description: string, value: number, bar: HTMLElement) {
  const valueText = `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
  const cells = [name, h("span", "lector-note", description), bar, h("span", "", valueText)];
  for (const cell of cells) cell.role = "cell";
  return h("div", "", { role: "row" }, ...cells);
}

function createBar(fraction: number): HTMLElement {
  const style = {
    "--start": toPercent(0.5 + Math.min(fraction, 0) / 2),
    "--fraction": toPercent(Math.abs(fraction) / 2),
    "--color": fraction > 0 ? POSITIVE_COLOR : NEGATIVE_COLOR,
  };
  return h("span", "lector-risk-bar", { style });
}

type OpenSlide = (slide: Page) => void;

/** Return a key that groups slides by topic, and the key slides of a whole material by material. */
function getGroupKey({ seconds, topic, material }: PlanStep): string {
  return seconds === null ? `material ${material}` : `topic ${topic}`;
}

function getGroupTitle({ seconds, topic, material, page, title }: PlanStep): string | null {
  if (seconds !== null) return topic;
  return page === null ? title : material;
}

/** Create the list of slides and materials that a student should read. */
function createStudyPlan(steps: PlanStep[] | null, thumbnails: ThumbnailLoader, onOpen: OpenSlide) {
  const groups = [...new Set(steps?.map(getGroupKey))].map((key) => {
    const groupSteps = steps?.filter((step) => getGroupKey(step) === key) ?? [];
    const first = groupSteps[0] as PlanStep;
    const heading = h(
      "div",
      "",
      h("b", "", getGroupTitle(first)),
      h("div", "lector-note", first.why),
    );
    const cards = groupSteps.map((step) => createStepCard(step, thumbnails, onOpen));
    return h("div", "lector-risk-topic", heading, ...cards);
  });
  const emptyNote =
    !groups.length && h("div", "lector-note", steps ? EMPTY_PLAN_MESSAGE : NO_SLIDES_MESSAGE);
  return h("section", "", h("div", "lector-heading", "Study plan"), emptyNote, ...groups);
}

function createStepCard(step: PlanStep, thumbnails: ThumbnailLoader, onOpen: OpenSlide) {
  if (step.page === null) return null;
  const slide = { ...step, page: step.page };
  const caption = `p. ${step.page} · ${step.material}`;
  const onclick = () => onOpen(slide);
  if (step.seconds === null || step.typical_seconds === null)
    return thumbnails.createCard(slide, caption, `Key slide on “${step.topic}”`, onclick);
  const times = `read ${formatDuration(step.seconds)}; usual ${formatDuration(step.typical_seconds)}`;
  const hint = "The usual time is the median of the half of the class at lower risk.";
  return thumbnails.createCard(slide, caption, times, onclick, hint);
}

export function createStudentDetail(traits: Store, rpc: Client, root: HTMLElement): HTMLElement {
  const element = h("div", "lector-risk-detail");
  const thumbnails = new ThumbnailLoader(rpc, traits.signal);
  const openSlide = createSlideDialog(rpc, root);
  const { share: baseRate } = traits.get("_summary");
  const getDisplayedStudent = () => {
    const listed = getListedStudents(traits);
    return listed.find(({ student }) => student === traits.get("student")) ?? listed[0];
  };
  traits.watch(["student", "selected"], async () => {
    const displayed = getDisplayedStudent();
    if (!displayed) return;
    element.ariaBusy = "true";
    const response = await rpc.request("student", displayed.student).catch((error: Error) => error);
    if (displayed !== getDisplayedStudent()) return;
    element.ariaBusy = "false";
    const notes = [
      traits.get("student") === null && NOT_CHOSEN_MESSAGE,
      displayed.inactive && INACTIVE_MESSAGE,
      displayed.unlisted && UNLISTED_MESSAGE,
    ];
    const header = h(
      "header",
      "",
      h("b", "lector-clip", getStudentLabel(traits, displayed.student)),
      h("span", "", `${formatRisk(displayed.risk)} risk`),
      h("span", "lector-note", `beside ${formatRisk(baseRate)} for the graded class`),
      ...notes.map((note) => note && h("div", "lector-note", note)),
    );
    if (response instanceof Error) return setChildren(element, header, response.message);
    const plan = createStudyPlan(response.plan, thumbnails, openSlide);
    setChildren(element, header, createContributionTable(response), plan);
  });
  return element;
}
