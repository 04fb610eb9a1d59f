import { h, observeResize } from "../../core/dom";
import { drawArrows, drawLegend } from "./annotations";
import { drawAxes, drawWalls } from "./axes";
import { Camera } from "./camera";
import { CanvasPainter } from "./canvas-painter";
import { DensityRenderer } from "./density";
import { drawDots, drawFocus, MAX_DOTS } from "./dots";
import type { Point2D, Scene } from "./types";

/** How long the camera must be idle before all points are drawn again. */
const IDLE_DELAY_MS = 140;

/** Two canvases: the scene, and an overlay for the lasso and the focus, which change more often. */
export class Plot {
  readonly camera = new Camera();
  private readonly canvas = h("canvas", "lector-scene", { role: "img" });
  private readonly overlay = h("canvas");
  readonly element = h("div", "lector-plot", this.canvas, this.overlay);
  scene: Scene | null = null;
  focusedStudent: number | null = null;
  lasso: Point2D[] = [];
  private readonly density = new DensityRenderer(this.camera);
  private isFramePending = false;
  private idleTimer = 0;

  constructor(signal: AbortSignal) {
    observeResize(this.element, signal, () => this.redrawMoving());
    // The CSS gives `color` a transition, so this event signals a theme change in any host.
    this.canvas.addEventListener("transitionend", () => this.redraw());
  }

  showScene(scene: Scene, description: string): void {
    this.scene = scene;
    this.camera.isFlat = scene.layout.axes.length < 3;
    this.canvas.ariaLabel = description;
    this.redraw();
  }

  /** Draw a reduced frame immediately, and a full one when the camera is idle. */
  redrawMoving(): void {
    clearTimeout(this.idleTimer);
    this.idleTimer = setTimeout(() => {
      this.idleTimer = 0;
      this.redraw();
    }, IDLE_DELAY_MS);
    this.redraw();
  }

  /** Draw the lasso and the focused student. */
  drawOverlay(): void {
    const painter = this.clearCanvas(this.overlay);
    if (!painter || !this.scene) return;
    if (this.focusedStudent !== null)
      drawFocus(painter, this.camera, this.scene, this.focusedStudent);
    const outline = [...this.lasso, ...this.lasso.slice(0, 1)];
    painter.tracePath(outline).fill(0.06).stroke(0.8, 1.3);
  }

  /** Download the view as a PNG, at a pixel ratio of at least 2. */
  downloadImage(): void {
    const painter = this.drawScene(false, Math.max(2, devicePixelRatio));
    painter?.drawText(this.scene?.caption ?? "", [14, this.camera.height - 14], { align: "left" });
    h("a", "", { href: this.canvas.toDataURL(), download: "latent-space.png" }).click();
    this.redraw();
  }

  private redraw(): void {
    if (this.isFramePending) return;
    this.isFramePending = true;
    requestAnimationFrame(() => {
      this.isFramePending = false;
      const isMoving = this.idleTimer !== 0;
      // A large class moves at pixel ratio 1, since a HiDPI frame costs four times as much.
      const isLarge = (this.scene?.visibility.length ?? 0) > MAX_DOTS;
      this.drawScene(isMoving, isMoving && isLarge ? 1 : devicePixelRatio);
    });
  }

  private drawScene(isMoving: boolean, pixelRatio: number): CanvasPainter | null {
    const { camera, scene, element } = this;
    if (!element.clientWidth) return null;
    [camera.width, camera.height] = [element.clientWidth, element.clientHeight];
    const painter = this.clearCanvas(this.canvas, pixelRatio);
    if (!painter || !scene) return null;
    Object.assign(painter.context, { globalAlpha: 1, fillStyle: painter.background });
    painter.context.fillRect(0, 0, camera.width + 1, camera.height + 1);
    const { layout } = scene;
    const isLarge = scene.visibility.length > MAX_DOTS;
    const densityPoints = scene.showsClouds ? layout.samples : isLarge && layout.points;
    drawWalls(painter, camera, layout.axes);
    if (densityPoints) this.density.draw(painter, scene, densityPoints, isMoving);
    drawDots(painter, camera, scene);
    drawAxes(painter, camera, layout.axes);
    drawArrows(painter, camera, scene);
    drawLegend(painter, scene);
    if (this.focusedStudent !== null) this.drawOverlay();
    return painter;
  }

  private clearCanvas(canvas: HTMLCanvasElement, pixelRatio = devicePixelRatio) {
    const width = Math.round(this.camera.width * pixelRatio);
    const height = Math.round(this.camera.height * pixelRatio);
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
    }
    const context = canvas.getContext("2d");
    context?.setTransform(pixelRatio, 0, 0, pixelRatio, 0, 0);
    context?.clearRect(0, 0, width, height);
    return context && new CanvasPainter(context);
  }
}
