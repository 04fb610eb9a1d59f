import { bindKeys, focusNotebookCell } from "../../core/keyboard";
import type { Plot } from "./plot";
import type { StudentSelection } from "./selection";
import type { StudentTooltip } from "./student-tooltip";
import { HIDDEN, type Point2D } from "./types";

/** The maximum distance in pixels from the pointer to a student that it hits. */
const HIT_RADIUS = 12;
/** A drag of fewer pixels is a click. */
const CLICK_TOLERANCE = 4;
const KEY_STEP_PIXELS = 16;

type Context = { plot: Plot; selection: StudentSelection; tooltip: StudentTooltip };
type StudentCallback = (student: number, x: number, y: number) => void;

/** Call `callback` with the canvas position of each student in the score range. */
function forEachVisibleStudent({ scene, camera }: Plot, callback: StudentCallback): void {
  if (!scene) return;
  const projected = camera.projectPoints(scene.layout.points);
  scene.visibility.forEach((visibility, student) => {
    if (visibility !== HIDDEN)
      callback(student, projected[3 * student] ?? 0, projected[3 * student + 1] ?? 0);
  });
}

function findNearestStudent(plot: Plot, [left, top]: Point2D): number | null {
  let [nearest, minDistance]: [number | null, number] = [null, HIT_RADIUS ** 2];
  forEachVisibleStudent(plot, (student, x, y) => {
    const distance = (x - left) ** 2 + (y - top) ** 2;
    if (distance < minDistance) [nearest, minDistance] = [student, distance];
  });
  return nearest;
}

/** Return the students inside `outline`. It is rasterized once, so its length does not matter. */
function findEnclosedStudents(plot: Plot, outline: Point2D[]): number[] {
  const { width, height } = plot.camera;
  const stencil = new OffscreenCanvas(width, height).getContext("2d");
  for (const [x, y] of outline) stencil?.lineTo(x, y);
  stencil?.fill();
  const pixels = stencil?.getImageData(0, 0, width, height).data;
  const enclosed: number[] = [];
  forEachVisibleStudent(plot, (student, x, y) => {
    const opacity = pixels?.[4 * (Math.floor(y) * width + Math.floor(x)) + 3] ?? 0;
    if (x >= 0 && x < width && opacity > 127) enclosed.push(student);
  });
  return enclosed;
}

/** Bind the pointer to rotation, panning, zooming, hovering and selection. */
export function bindPlotPointer({ plot, selection, tooltip }: Context, isLassoMode: () => boolean) {
  const { element, camera } = plot;
  let drag: { action: "rotate" | "pan" | "lasso"; last: Point2D; distance: number } | null = null;
  const getPosition = (event: MouseEvent): Point2D => {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const endDrag = () => {
    drag = null;
    plot.lasso = [];
    plot.drawOverlay();
  };

  element.onpointerdown = (event) => {
    const isPan = event.button !== 0 || event.altKey;
    const isLasso = !isPan && (event.shiftKey || isLassoMode());
    const action = isLasso ? "lasso" : isPan || camera.isFlat ? "pan" : "rotate";
    drag = { action, last: getPosition(event), distance: 0 };
    if (isLasso) plot.lasso = [drag.last];
    element.setPointerCapture(event.pointerId);
  };
  // Shift-click would otherwise extend the notebook's cell selection.
  element.onmousedown = (event) => {
    if (!event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    element.closest<HTMLElement>(".lector")?.focus({ preventScroll: true });
  };
  element.onpointermove = (event) => {
    const position = getPosition(event);
    if (!drag) return tooltip.focusStudent(findNearestStudent(plot, position));
    const [dx, dy] = [position[0] - drag.last[0], position[1] - drag.last[1]];
    drag.last = position;
    drag.distance += Math.hypot(dx, dy);
    tooltip.focusStudent(null);
    if (drag.action === "lasso") {
      plot.lasso.push(position);
      return plot.drawOverlay();
    }
    camera[drag.action](dx, dy);
    plot.redrawMoving();
  };
  element.onpointerup = (event) => {
    const isAdditive = event.ctrlKey || event.metaKey;
    if (drag && drag.distance < CLICK_TOLERANCE && event.button === 0) {
      const student = findNearestStudent(plot, getPosition(event));
      if (student === null) selection.selectStudents([], isAdditive);
      else if (isAdditive) selection.toggleStudent(student);
      else selection.selectStudents([student]);
    } else if (drag?.action === "lasso")
      selection.selectStudents(findEnclosedStudents(plot, plot.lasso), isAdditive);
    endDrag();
  };
  element.onpointercancel = endDrag;
  element.onpointerleave = () => tooltip.focusStudent(null);
  element.oncontextmenu = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  // A plain wheel event scrolls the notebook. Browsers report a pinch as a wheel event with Ctrl.
  element.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    tooltip.focusStudent(null);
    const delta = Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 25);
    camera.zoomBy(Math.exp(-delta / 120), ...getPosition(event));
    plot.redrawMoving();
  };
}

/** Return the students in the score range, in descending order of the color column. */
function getVisibleStudents({ scene }: Plot): number[] {
  if (!scene) return [];
  const getValue = (student: number) => scene.color?.values[student] ?? 0;
  const getSortKey = (student: number) =>
    Number.isNaN(getValue(student)) ? -1e38 : getValue(student);
  return [...scene.visibility.keys()]
    .filter((student) => scene.visibility[student] !== HIDDEN)
    .sort((a, b) => getSortKey(b) - getSortKey(a));
}

/** Bind a keyboard equivalent for each pointer action. */
export function bindPlotKeys(root: HTMLElement, { plot, selection, tooltip }: Context): void {
  const { camera } = plot;
  const withRedraw = (change: (event: KeyboardEvent) => void) => (event: KeyboardEvent) => {
    change(event);
    tooltip.focusStudent(null);
    plot.redrawMoving();
  };
  const createMoveHandler = (dx: number, dy: number) =>
    withRedraw(({ shiftKey }) => camera[shiftKey || camera.isFlat ? "pan" : "rotate"](dx, dy));
  const createFocusHandler = (offset: number) => () => {
    const order = getVisibleStudents(plot);
    const index = order.indexOf(plot.focusedStudent ?? -1);
    const nextIndex = index < 0 ? Math.min(offset, 0) : index + offset;
    tooltip.focusStudent(order.at(nextIndex % order.length) ?? null);
  };
  bindKeys(root, {
    ArrowLeft: createMoveHandler(-KEY_STEP_PIXELS, 0),
    ArrowRight: createMoveHandler(KEY_STEP_PIXELS, 0),
    ArrowUp: createMoveHandler(0, -KEY_STEP_PIXELS),
    ArrowDown: createMoveHandler(0, KEY_STEP_PIXELS),
    "+": withRedraw(() => camera.zoomBy(1.25)),
    "=": withRedraw(() => camera.zoomBy(1.25)),
    "-": withRedraw(() => camera.zoomBy(0.8)),
    "0": withRedraw(() => camera.reset()),
    n: createFocusHandler(1),
    p: createFocusHandler(-1),
    a: () => selection.selectStudents(getVisibleStudents(plot)),
    Enter: () => plot.focusedStudent !== null && selection.toggleStudent(plot.focusedStudent),
    Escape: () => {
      tooltip.focusStudent(null);
      if (selection.size) selection.selectStudents([]);
      else focusNotebookCell(root);
    },
  });
}
