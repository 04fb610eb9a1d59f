import { clamp } from "../../core/math";
import { getFarEnd } from "./axes";
import type { Camera } from "./camera";
import type { CanvasPainter } from "./canvas-painter";
import {
  FADED,
  HIDDEN,
  MISSING_LEVEL,
  SAMPLE_COUNT,
  type Scene,
  type Vector,
  VISIBLE,
} from "./types";

/** The maximum number of students that are drawn as individual dots. */
export const MAX_DOTS = 1000;
const MAX_SHADOWS = 300;

export function getPoint(points: Float32Array, index: number): Vector {
  const [x = 0, y = 0, z = 0] = points.subarray(3 * index, 3 * index + 3);
  return [x, y, z];
}

function projectToFloor(camera: Camera, [x, y]: Vector): Vector {
  return camera.projectPoint([x, y, getFarEnd(camera, 2)]);
}

/** Return the students to draw as dots: all of a small class, or a large one's small selection. */
function getDotStudents({ visibility }: Scene): number[] {
  const minVisibility = visibility.length <= MAX_DOTS ? FADED : VISIBLE;
  const students: number[] = [];
  for (let student = 0; student < visibility.length; student++) {
    if ((visibility[student] ?? HIDDEN) >= minVisibility && students.push(student) > MAX_DOTS)
      return [];
  }
  return students;
}

/** Draw dots from far to near. Nearer ones are larger and more opaque. Small sets cast shadows. */
export function drawDots(painter: CanvasPainter, camera: Camera, scene: Scene): void {
  const students = getDotStudents(scene);
  const { layout, levels, visibility, showsClouds } = scene;
  const radius = clamp(15 / students.length ** 0.25, 2.6, 5.5) * (showsClouds ? 0.7 : 1);
  const dots = students.map((student) => {
    const point = getPoint(layout.points, student);
    const isFaded = visibility[student] === FADED;
    return { student, point, projected: camera.projectPoint(point), isFaded };
  });
  dots.sort((a, b) => Number(b.isFaded) - Number(a.isFaded) || a.projected[2] - b.projected[2]);
  const hasShadows = !camera.isFlat && dots.length <= MAX_SHADOWS;
  for (const { point, projected, isFaded } of hasShadows ? dots : []) {
    if (isFaded || showsClouds) continue;
    const floorPoint = projectToFloor(camera, point);
    painter.traceCircle(floorPoint, radius / 2).fill(0.12);
    if (dots.length <= MAX_SHADOWS / 3) painter.tracePath([projected, floorPoint]).stroke(0.07);
  }
  for (const { student, projected, isFaded } of dots) {
    const nearness = clamp(projected[2], -1.5, 1.5);
    const level = levels[student] ?? MISSING_LEVEL;
    const opacity = isFaded ? 0.22 : Math.min(1, 0.92 + 0.16 * nearness);
    painter.traceCircle(projected, radius * (1 + 0.2 * nearness));
    const color = painter.getLevelColor(level);
    if (level === MISSING_LEVEL) painter.stroke(opacity, 1.5, color);
    else painter.fill(opacity, color).stroke(0.8 * opacity, 1, painter.background);
  }
}

/** Draw a ring around `student`, with a line to the floor and the student's samples. */
export function drawFocus(painter: CanvasPainter, camera: Camera, scene: Scene, student: number) {
  const point = getPoint(scene.layout.points, student);
  const samples = scene.showsClouds ? scene.layout.samples : null;
  for (let k = 0; samples && k < SAMPLE_COUNT; k++) {
    const sample = getPoint(samples, student * SAMPLE_COUNT + k);
    painter.traceCircle(camera.projectPoint(sample), 1.6).fill(0.9);
  }
  if (!camera.isFlat) {
    const floorPoint = projectToFloor(camera, point);
    painter.tracePath([camera.projectPoint(point), floorPoint]).stroke(0.5);
    painter.traceCircle(floorPoint, 2).fill(0.5);
  }
  const color = painter.getLevelColor(scene.levels[student] ?? MISSING_LEVEL);
  painter.traceCircle(camera.projectPoint(point), 7).fill(1, color);
  painter.stroke(1, 4, painter.background).stroke(1, 1.8);
}
