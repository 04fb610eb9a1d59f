import { focusNotebookCell } from "../../core/keyboard";
import type { Command } from "./keyboard";
import { goToUnreviewed } from "./review-status";
import type { TermEditor } from "./term-editor";
import { DIGIT_KEYS, type TermList, type TermRow } from "./term-list";
import type { Context } from "./types";

/** Create the commands of an open review. With Shift, a decision applies to every slide. */
export function createReviewCommands(context: Context, terms: TermList, editor: TermEditor) {
  let pendingMerge: { term: string; everywhere: boolean } | undefined;
  const cancelMerge = () => {
    pendingMerge = undefined;
    terms.setPrompt("");
  };
  context.course.watch(() => {
    cancelMerge();
    editor.commit();
  });
  terms.onChoose = (index) => {
    const to = terms.rows[index]?.name;
    if (pendingMerge && to && to !== pendingMerge.term && terms.isReady) {
      terms.saveChange({ action: "merge", to, ...pendingMerge });
    }
    cancelMerge();
    terms.selectRow(index);
  };

  const withSelectedRow = (run: (row: TermRow, shift: boolean) => void) => (shift: boolean) => {
    const row = terms.rows[terms.selectedIndex];
    cancelMerge();
    editor.commit();
    if (row && terms.isReady) run(row, shift);
  };
  const createDecisionHandler = (action: "accept" | "reject") =>
    withSelectedRow(({ name }, everywhere) => {
      terms.saveChange({ action, term: name, everywhere });
      terms.selectRow(terms.selectedIndex + 1);
    });
  // A page change commits the editor, so its text is saved for the slide on which it was opened.
  const renameTerm = withSelectedRow(({ name: term, to: previousName }, shift) => {
    const { row } = context.course.currentSlide;
    editor.open({
      label: `Rename ${term}`,
      text: previousName ?? term,
      everywhere: shift,
      onSubmit: (to, everywhere) => {
        if (to === term) context.saveQueue.enqueue({ row, term, everywhere, action: "accept" });
        else context.saveQueue.enqueue({ row, term, everywhere, action: "rename", to });
      },
    });
  });
  const startMerge = withSelectedRow(({ name: term }, everywhere) => {
    pendingMerge = { term, everywhere };
    terms.setPrompt(`Merge “${term}”${everywhere ? " everywhere" : ""} into which number?`);
  });
  const addTerm = () => {
    cancelMerge();
    editor.commit();
    const { row } = context.course.currentSlide;
    const onSubmit = (term: string) => context.saveQueue.enqueue({ row, action: "add", term });
    if (terms.isReady) editor.open({ label: "New term", text: "", onSubmit });
  };
  const handleDigit = (_: boolean, key: string) => {
    const index = DIGIT_KEYS.indexOf(key);
    const row = terms.rows[index];
    if (!row || !terms.isReady) return;
    if (pendingMerge) return terms.onChoose(index);
    const action = getLatestAction(terms, row) === "reject" ? "accept" : "reject";
    terms.saveChange({ action, term: row.name });
    terms.selectRow(index);
  };
  const handleEnter = () => {
    if (pendingMerge) return terms.onChoose(terms.selectedIndex);
    editor.commit();
    finishSlide(context, terms);
  };
  const handleEscape = () => (pendingMerge ? cancelMerge() : focusNotebookCell(context.root));
  return [
    { keys: ["enter"], keyLabel: "Enter", label: "Accept the rest", run: handleEnter },
    { keys: ["a"], label: "Accept", run: createDecisionHandler("accept") },
    { keys: ["x"], label: "Reject", run: createDecisionHandler("reject") },
    { keys: ["r"], label: "Rename", run: renameTerm },
    { keys: ["m"], label: "Merge", run: startMerge },
    { keys: ["n"], label: "New term", run: addTerm },
    ...createNavigationCommands(context, terms),
    { keys: DIGIT_KEYS, keyLabel: "1–9", label: "Reject or restore", run: handleDigit },
    { keys: [], keyLabel: "Shift", label: "+ A, X, R, M: on every slide", run() {} },
    { keys: ["escape"], run: handleEscape },
  ] satisfies Command[];
}

/** Create the commands of a blind review. */
export function createBlindCommands(context: Context, terms: TermList, maxPicks: number) {
  const togglePick = (index: number) => {
    const row = terms.rows[index];
    if (!row || !terms.isReady) return;
    const picked = terms.rows.filter((other) => getLatestAction(terms, other) === "pick");
    if (picked.includes(row)) terms.saveChange({ action: "pass", term: row.name });
    else if (picked.length < maxPicks) terms.saveChange({ action: "pick", term: row.name });
    else context.saveQueue.setStatus(`At most ${maxPicks}: drop one first`);
    terms.selectRow(index);
  };
  terms.onChoose = togglePick;
  const handleEnter = () => finishSlide(context, terms);
  const handleSpace = () => togglePick(terms.selectedIndex);
  const handleDigit = (_: boolean, key: string) => togglePick(DIGIT_KEYS.indexOf(key));
  return [
    { keys: ["enter"], keyLabel: "Enter", label: "Finish slide", run: handleEnter },
    { keys: [" "], keyLabel: "Space", label: "Pick or drop", run: handleSpace },
    ...createNavigationCommands(context, terms),
    { keys: DIGIT_KEYS, keyLabel: "1–0", label: "Pick or drop", run: handleDigit },
    { keys: ["escape"], run: () => focusNotebookCell(context.root) },
  ] satisfies Command[];
}

/** Create the commands of a saved report, which only navigate. */
export function createReadOnlyCommands(context: Context, terms: TermList): Command[] {
  terms.onChoose = (index) => terms.selectRow(index);
  return createNavigationCommands(context, terms).filter(({ keys }) => !keys.includes("u"));
}

function createNavigationCommands(context: Context, terms: TermList): Command[] {
  const undo = () =>
    context.saveQueue.enqueue({ row: context.course.currentSlide.row, action: "undo" });
  const run = (_: boolean, key: string) =>
    terms.selectRow(terms.selectedIndex + (key === "arrowup" ? -1 : 1));
  return [
    { keys: ["u", "ctrl+z"], label: "Undo", run: undo },
    { keys: ["g"], label: "Next unreviewed", run: () => goToUnreviewed(context) },
    { keys: ["arrowup", "arrowdown"], keyLabel: "↑ ↓", label: "Term", isRepeatable: true, run },
    { keys: [], keyLabel: "← →", label: "Slide", run() {} }, // bound by the pager
  ];
}

function finishSlide(context: Context, terms: TermList): void {
  if (!terms.isReady) return;
  terms.saveChange({ action: "finish" });
  goToUnreviewed(context);
}

/** Return a term's action including pending changes, so that rapid presses toggle correctly. */
function getLatestAction(terms: TermList, row: TermRow) {
  return terms.pendingChanges.findLast(({ term }) => term === row.name)?.action ?? row.action;
}
