import { clamp } from "../../core/math";
import type { Camera } from "./camera";
import type { CanvasPainter } from "./canvas-painter";
import { type Arrow, MISSING_LEVEL, type Point2D, type Scene, type Vector } from "./types";

const MAX_ARROWS = 4;
const [LEGEND_X, LEGEND_Y, LEGEND_WIDTH] = [14, 30, 190];

/** Return the arrows in `requiredNames`, then the strongest ones with a distinct direction. */
export function chooseArrows(arrows: Arrow[], requiredNames: (string | null)[]): Arrow[] {
  const findArrows = (name: string | null) => arrows.filter((arrow) => arrow.name === name);
  const selected = [...new Set(requiredNames)].flatMap(findArrows);
  const computeCosine = (a: Arrow, b: Arrow) =>
    a.direction.reduce((sum, component, i) => sum + component * (b.direction[i] ?? 0), 0);
  for (const arrow of arrows.toSorted((a, b) => b.strength - a.strength)) {
    const isDistinct = selected.every((other) => computeCosine(arrow, other) < 0.6);
    if (isDistinct && selected.length < MAX_ARROWS) selected.push(arrow);
  }
  return selected;
}

/** Draw each arrow from the origin, with a length that increases with its `strength`. */
export function drawArrows(painter: CanvasPainter, camera: Camera, { arrows, color }: Scene): void {
  const start = camera.projectPoint([0, 0, 0]);
  const labels: Vector[] = [];
  for (const { name, direction, strength } of arrows) {
    const tip = direction.map((component) => component * (0.3 + 0.75 * strength)) as Vector;
    const [x, y] = camera.projectPoint(tip);
    const angle = Math.atan2(y - start[1], x - start[0]);
    const getPointFromTip = (angleOffset: number, distance: number): Point2D => [
      x - distance * Math.cos(angle + angleOffset),
      y - distance * Math.sin(angle + angleOffset),
    ];
    const bold = name === color?.name;
    const [alpha, width] = bold ? [1, 2] : [0.7, 1.2];
    painter.tracePath([start, getPointFromTip(0, 6)]).stroke(0.55, width + 2, painter.background);
    painter.stroke(alpha, width);
    const headCorners = [0.4, -0.4].map((offset) => getPointFromTip(offset, 7 + 2 * width));
    painter.tracePath([[x, y], ...headCorners]).fill(alpha);

    const halfWidth = painter.fitText(name, 170, bold)[1] / 2;
    const [tipX, tipY] = getPointFromTip(0, -10);
    const margin = halfWidth + 4;
    const labelX = clamp(tipX + halfWidth * Math.cos(angle), margin, camera.width - margin);
    const label: Vector = [labelX, tipY, halfWidth];
    const overlapsLabel = ([left, top, otherHalfWidth]: Vector) =>
      Math.abs(left - labelX) < otherHalfWidth + halfWidth + 4 && Math.abs(top - label[1]) < 14;
    while (labels.some(overlapsLabel)) label[1] += Math.sin(angle) > 0 ? 4 : -4;
    labels.push(label);
    painter.drawText(name, label, { bold, alpha: bold ? 1 : 0.9, maxWidth: 170 });
  }
}

/** Draw the legend on the canvas, so that an exported image includes it. */
export function drawLegend(painter: CanvasPainter, { color, layout, levels }: Scene): void {
  if (!color) return;
  const { name, ticks, ranked, letters } = color;
  const [, titleWidth] = painter.fitText(name, LEGEND_WIDTH, true);
  const titleY = LEGEND_Y - 12;
  const titleStyle = { align: "left", bold: true, alpha: 1, maxWidth: LEGEND_WIDTH } as const;
  painter.drawText(name, [LEGEND_X, titleY], titleStyle);
  const hasArrow = layout.arrows.some((arrow) => arrow.name === name);
  const notes = [ranked && "coloured by rank", !hasArrow && "no steady direction"].filter(Boolean);
  const notesX = LEGEND_X + titleWidth + 8;
  painter.drawText(notes.join(" · "), [notesX, titleY], { align: "left", alpha: 0.6 });

  const getRampColor = (position: number) =>
    painter.getLevelColor(Math.round(position * (MISSING_LEVEL - 1)));
  const drawPatch = (left: number, width: number, position: number) => {
    Object.assign(painter.context, { globalAlpha: 1, fillStyle: getRampColor(position) });
    painter.context.fillRect(left, LEGEND_Y, width, 8);
  };
  if (letters.length || ticks.length < 2) {
    const width = LEGEND_WIDTH / Math.max(ticks.length, 3);
    ticks.forEach(([position, label], i) => {
      drawPatch(LEGEND_X + i * width, width - 2, position);
      painter.drawText(label, [LEGEND_X + (i + 0.5) * width - 1, LEGEND_Y + 18]);
    });
  } else {
    for (let x = 0; x < LEGEND_WIDTH; x += 2) drawPatch(LEGEND_X + x, 3, x / LEGEND_WIDTH);
    for (const [position, label] of ticks) {
      const align = position === 0 ? "left" : "center";
      painter.drawText(label, [LEGEND_X + position * LEGEND_WIDTH, LEGEND_Y + 18], { align });
    }
  }
  if (levels.includes(MISSING_LEVEL)) {
    painter.traceCircle([LEGEND_X + LEGEND_WIDTH + 20, LEGEND_Y + 4], 3.5);
    painter.stroke(1, 1.5, painter.getLevelColor(MISSING_LEVEL));
    painter.drawText("no value", [LEGEND_X + LEGEND_WIDTH + 29, LEGEND_Y + 4], { align: "left" });
  }
}
