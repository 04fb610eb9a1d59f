import { h, setChildren } from "../../core/dom";
import { formatCount, toPercent } from "../../core/format";
import type { Filmstrip } from "../../core/slides/page-controls";
import type { Context, IssueList } from "./types";

/** Create the count of reviewed slides and its progress bar, and mark them in the filmstrip. */
export function createProgress({ traits, course }: Context, filmstrip: Filmstrip) {
  const slideCount = course.slides.length;
  const count = h("span", "lector-count lector-clip");
  const bar = h("div", "lector-progress", {
    role: "progressbar",
    ariaLabel: "Slides reviewed",
    ariaValueMax: String(slideCount),
  });
  traits.watch(["_progress"], () => {
    const reviewed = new Set(traits.get("_progress").reviewed);
    setChildren(count, h("b", "", String(reviewed.size)), ` of ${slideCount} reviewed`);
    bar.ariaValueNow = String(reviewed.size);
    bar.style.setProperty("--fraction", toPercent(reviewed.size / slideCount));
    filmstrip.setBarValues((slide) => Number(reviewed.has(slide.row)));
  });
  return { count, bar };
}

/** Go to the next unreviewed slide, wrapping around to the first. */
export function goToUnreviewed({ traits, course, saveQueue }: Context): void {
  const { pending } = saveQueue;
  const pendingRows = pending.filter(({ action }) => action === "finish").map(({ row }) => row);
  const reviewedRows = new Set([...traits.get("_progress").reviewed, ...pendingRows]);
  const unreviewed = course.slides.filter(({ row }) => !reviewedRows.has(row));
  const currentRow = course.currentSlide.row;
  course.goTo(unreviewed.find(({ row }) => row > currentRow) ?? unreviewed[0]);
  if (!unreviewed.length && !pending.length) saveQueue.setStatus("Every slide is reviewed");
}

/** Create the notices for unsaved decisions, and for unusable records in the file. */
export function createNotices({ traits, saveQueue }: Context): HTMLElement[] {
  const alert = h("div", "lector-notice lector-alert", { role: "alert", hidden: true });
  saveQueue.watch(() => {
    setChildren(alert, saveQueue.errorMessage);
    alert.hidden = !saveQueue.errorMessage;
  });
  const createNotice = (name: "unplaced" | "damaged", noun: string, detail: string) => {
    const element = h("details", "lector-notice");
    traits.watch(["_progress"], () => {
      const issues = traits.get("_progress")[name];
      element.hidden = !issues.count;
      const summary = h("summary", "", `${formatCount(issues.count, noun)} ${detail}`);
      setChildren(element, summary, createIssueList(issues));
    });
    return element;
  };
  return [
    alert,
    createNotice("unplaced", "decision", "on slides that cannot be found, still kept"),
    createNotice("damaged", "damaged line", "in the file, left untouched"),
  ];
}

function createIssueList({ count, first }: IssueList): HTMLElement {
  const overflow = count > first.length ? [`and ${count - first.length} more`] : [];
  return h("ul", "", ...[...first, ...overflow].map((text) => h("li", "", text)));
}

/** Create the line with the reviewer, the file name and the save status. */
export function createStatusLine({ traits, saveQueue }: Context): HTMLElement {
  if (traits.isReport) return h("div", "lector-status lector-note", "A saved report: read only");
  const { reviewer, file } = traits.get("_setup");
  const note = h("span", "lector-save-status lector-clip", { role: "status" });
  saveQueue.watch(() => setChildren(note, saveQueue.status));
  const title = `${reviewer} · ${file}`;
  const reviewerLabel = h("span", "lector-clip", { title }, title);
  return h("div", "lector-status lector-note", reviewerLabel, note);
}
