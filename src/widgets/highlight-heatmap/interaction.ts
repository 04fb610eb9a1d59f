import { bindKeys, focusNotebookCell } from "../../core/keyboard";
import { clamp, getBinIndex } from "../../core/math";
import type { SectionView } from "./section-view";
import { describeStudent } from "./shading";
import type { IndexRange } from "./types";

/** A drag of fewer pixels along an axis selects nothing on that axis. */
const DRAG_THRESHOLD = 5;
const QUOTE_CONTEXT_WORDS = 4;

type DragHandler = (event: PointerEvent) => void;

export function bindInteraction(root: HTMLElement, view: SectionView): void {
  bindTextPointer(view);
  bindMinimapPointer(view);
  bindMatrixPointer(view);
  bindSectionKeys(root, view);
}

const createRange = (a: number, b: number): IndexRange => [Math.min(a, b), Math.max(a, b) + 1];

/** Pass a drag's events, until the pointer is released, to any handler that `onStart` returns. */
function bindDrag(element: HTMLElement, onStart: (event: PointerEvent) => DragHandler | undefined) {
  element.onpointerdown = (downEvent) => {
    const onMove = downEvent.button === 0 && onStart(downEvent);
    if (!onMove) return;
    const controller = new AbortController();
    const { signal } = controller;
    window.addEventListener("pointermove", onMove, { signal });
    window.addEventListener("pointerup", onMove, { signal });
    for (const eventType of ["pointerup", "pointercancel"]) {
      window.addEventListener(eventType, () => controller.abort(), { signal });
    }
  };
}

function bindTextPointer(view: SectionView): void {
  const { element } = view.textView;
  const { traits, tooltip } = view.context;
  const getWordIndex = ({ target }: Event) =>
    target instanceof HTMLElement && element.contains(target)
      ? Number(target.dataset.word)
      : Number.NaN;
  element.onpointermove = (event) => {
    const { section, shading } = view;
    const word = getWordIndex(event);
    if (!section || !shading || Number.isNaN(word) || event.buttons) return tooltip.hide();
    tooltip.show(event, section.formatQuote([word, word + 1], 60), ...shading.describeWord(word));
  };
  element.onpointerleave = () => tooltip.hide();
  bindDrag(element, (downEvent) => {
    let anchor = getWordIndex(downEvent);
    return (event) => {
      const word = getWordIndex(event);
      if (!view.section || Number.isNaN(word)) return;
      if (Number.isNaN(anchor)) anchor = word;
      traits.set({ span: view.section.toCharacterRange(createRange(anchor, word)) });
    };
  });
}

function bindMinimapPointer(view: SectionView): void {
  const scrollToPointer = (event: PointerEvent) => {
    const { left, width } = view.minimap.element.getBoundingClientRect();
    const word = getBinIndex((event.clientX - left) / width, view.section?.wordCount ?? 0);
    view.textView.scrollToWord(word, 0.5);
  };
  bindDrag(view.minimap.element, () => scrollToPointer);
}

function bindMatrixPointer(view: SectionView): void {
  const { matrix } = view;
  const { traits, tooltip } = view.context;
  matrix.element.onpointermove = (event) => {
    const { section } = view;
    if (!section || event.buttons) return tooltip.hide();
    const { rank, word, isOverCells } = matrix.hitTest(event, section);
    const row = matrix.order[rank] ?? 0;
    const lastWord = Math.min(section.wordCount - 1, word + QUOTE_CONTEXT_WORDS);
    const quoteRange = createRange(Math.max(0, word - QUOTE_CONTEXT_WORDS), lastWord);
    const quote = isOverCells ? [`“${section.formatQuote(quoteRange, 90)}”`] : [];
    const description = describeStudent(section, row).join(" · ");
    tooltip.show(event, section.getLabel(section.students[row] ?? ""), description, ...quote);
  };
  matrix.element.onpointerleave = () => tooltip.hide();
  bindDrag(matrix.element, (downEvent) => {
    const { section } = view;
    if (!section) return;
    const start = matrix.hitTest(downEvent, section);
    const previousIds = traits.get("selected");
    const retainedIds =
      downEvent.shiftKey || downEvent.ctrlKey || downEvent.metaKey ? previousIds : [];
    let [isHorizontal, isVertical] = [false, false];
    return (event) => {
      const end = matrix.hitTest(event, section);
      isHorizontal ||=
        start.isOverCells && Math.abs(event.clientX - downEvent.clientX) > DRAG_THRESHOLD;
      isVertical ||= Math.abs(event.clientY - downEvent.clientY) > DRAG_THRESHOLD;
      const rows = matrix.order.slice(...createRange(start.rank, (isVertical ? end : start).rank));
      const ids = rows.map((row) => section.students[row] ?? "");
      if (isHorizontal)
        traits.set({ span: section.toCharacterRange(createRange(start.word, end.word)) });
      if (isVertical) traits.set({ selected: [...new Set([...retainedIds, ...ids])] });
      if (isHorizontal || isVertical || event.type !== "pointerup") return;
      const otherIds = retainedIds.filter((id) => id !== ids[0]);
      const wasSelected = otherIds.length < retainedIds.length;
      traits.set({ selected: wasSelected ? otherIds : [...retainedIds, ...ids] });
      if (start.isOverCells) view.textView.scrollToWord(start.word, 0.5);
    };
  });
}

/** Up and Down move through students, Left and Right through words. Shift extends the selection. */
function bindSectionKeys(root: HTMLElement, view: SectionView): void {
  const { traits } = view.context;
  const { textView, matrix } = view;
  const moveStudent = (step: number, extend: boolean) => {
    const { section } = view;
    if (!section || !matrix.order.length) return;
    const selected = traits.get("selected");
    const rank = matrix.order.indexOf(section.getRows(selected).at(-1) ?? -1);
    const id =
      section.students[matrix.order[clamp(rank + step, 0, matrix.order.length - 1)] ?? 0] ?? "";
    traits.set({ selected: [...(extend ? selected.filter((other) => other !== id) : []), id] });
  };
  const moveWord = (step: number, extend: boolean) => {
    const { section, passage } = view;
    if (!section?.wordCount) return;
    const target = passage ? passage[1] - 1 + step : Math.ceil(textView.getVisibleRange()[0]);
    const last = clamp(target, 0, section.wordCount - 1);
    const first = extend && passage ? Math.min(passage[0], last) : last;
    traits.set({ span: section.toCharacterRange([first, last + 1]) });
  };
  const scrollPage = (step: number) =>
    textView.element.scrollBy(0, 0.9 * step * textView.element.clientHeight);
  bindKeys(root, {
    ArrowUp: ({ shiftKey }) => moveStudent(-1, shiftKey),
    ArrowDown: ({ shiftKey }) => moveStudent(1, shiftKey),
    ArrowLeft: ({ shiftKey }) => moveWord(-1, shiftKey),
    ArrowRight: ({ shiftKey }) => moveWord(1, shiftKey),
    PageUp: () => scrollPage(-1),
    PageDown: () => scrollPage(1),
    Home: () => textView.element.scrollTo(0, 0),
    End: () => textView.element.scrollTo(0, textView.element.scrollHeight),
    Escape: () =>
      traits.get("span") || traits.get("selected").length
        ? traits.set({ span: null, selected: [] })
        : focusNotebookCell(root),
  });
}
