import type { Camera } from "./camera";
import type { CanvasPainter } from "./canvas-painter";
import { computeNiceStep, formatNumber } from "./data";
import type { Axis, Point2D, Vector } from "./types";

/** Create the point with `coordinate` on `axis`, and `second` and `third` on the next two axes. */
function createPoint(axis: number, coordinate: number, second: number, third: number): Vector {
  const point: Vector = [0, 0, 0];
  [point[axis], point[(axis + 1) % 3], point[(axis + 2) % 3]] = [coordinate, second, third];
  return point;
}

/** Return round values along an axis, each with its position from -1 to 1. */
function computeTicks(axis: Axis | undefined): [position: number, label: string][] {
  if (!axis) return [];
  const { low, high } = axis;
  const step = computeNiceStep(high - low, 6);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => {
    const value = (first + i) * step;
    return [(2 * (value - low)) / (high - low) - 1, formatNumber(value)];
  });
}

/** Return the end of `axis`, -1 or 1, that is further from the camera. */
export function getFarEnd(camera: Camera, axis: number): number {
  return camera.projectPoint(createPoint(axis, 1, 0, 0))[2] > 0 ? -1 : 1;
}

/** Draw the back walls of the cube, with grid lines. */
export function drawWalls(painter: CanvasPainter, camera: Camera, axes: Axis[]): void {
  for (const axis of camera.isFlat ? [2] : [0, 1, 2]) {
    const side = camera.isFlat ? 0 : getFarEnd(camera, axis);
    const projectOnWall = (second: number, third: number) =>
      camera.projectPoint(createPoint(axis, side, second, third));
    const start = projectOnWall(-1, -1);
    const outline = [start, projectOnWall(1, -1), projectOnWall(1, 1), projectOnWall(-1, 1), start];
    painter.tracePath(outline).fill(axis === 2 && side ? 0.045 : 0.018);
    painter.stroke(0.16);
    for (const [tick] of computeTicks(axes[(axis + 1) % 3]))
      painter.tracePath([projectOnWall(tick, -1), projectOnWall(tick, 1)]).stroke(0.07);
    for (const [tick] of computeTicks(axes[(axis + 2) % 3]))
      painter.tracePath([projectOnWall(-1, tick), projectOnWall(1, tick)]).stroke(0.07);
  }
}

/** Return, for each axis, a point on the silhouette edge that carries its labels. */
function findLabeledEdges(camera: Camera): Vector[] {
  if (camera.isFlat) return [createPoint(1, -1, 0, 0), createPoint(0, -1, 0, 0)];
  const [x, y, floor] = [getFarEnd(camera, 0), getFarEnd(camera, 1), getFarEnd(camera, 2)];
  const leftSign = camera.projectPoint([x, -y, 0])[0] < camera.projectPoint([-x, y, 0])[0] ? 1 : -1;
  return [
    [0, -y, floor],
    [-x, 0, floor],
    [leftSign * x, -leftSign * y, 0],
  ];
}

/** Draw each axis's ticks and name along an outer edge. */
export function drawAxes(painter: CanvasPainter, camera: Camera, axes: Axis[]): void {
  const [originX, originY] = camera.projectPoint([0, 0, 0]);
  const edges = findLabeledEdges(camera);
  axes.forEach((axis, index) => {
    const projectOnEdge = (position: number) =>
      camera.projectPoint(edges[index]?.with(index, position) as Vector);
    const [start, end, midpoint] = [projectOnEdge(-1), projectOnEdge(1), projectOnEdge(0)];
    const length = Math.hypot(end[0] - start[0], end[1] - start[1]);
    painter.tracePath([start, end]).stroke(0.4);
    if (length < 50) return;
    const angle = Math.atan((end[1] - start[1]) / (end[0] - start[0]));
    const [normalX, normalY] = [-Math.sin(angle), Math.cos(angle)];
    const [dx, dy] = [midpoint[0] - originX, midpoint[1] - originY];
    const outward = Math.sign(normalX * dx + normalY * dy);
    const offsetOutward = ([x, y]: Vector, gap: number): Point2D => [
      x + normalX * outward * gap,
      y + normalY * outward * gap,
    ];
    for (const [position, label] of length > 100 ? computeTicks(axis) : []) {
      painter.drawText(label, offsetOutward(projectOnEdge(position), 13), { alpha: 0.55 });
    }
    const textAngle = index === axes.length - 1 && angle > 1.2 ? angle - Math.PI : angle;
    const maxWidth = Math.max(length + 10, 110);
    // If the name does not fit, keep its first feature whole instead of truncating both.
    const fits = painter.fitText(axis.name, maxWidth)[0] === axis.name;
    const name = fits ? axis.name : axis.name.replace(/, (more|less) .*$/, "");
    painter.drawText(name, offsetOutward(midpoint, 32), { angle: textAngle, alpha: 0.9, maxWidth });
  });
}
