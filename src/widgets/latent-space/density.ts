import { clamp } from "../../core/math";
import type { Camera } from "./camera";
import type { CanvasPainter } from "./canvas-painter";
import { FADED, HIDDEN, MISSING_LEVEL, type Scene } from "./types";

/** The maximum number of points per frame while the camera moves. */
const MAX_MOVING_POINTS = 64_000;
/** Each pixel sums its colored weight, that weight times the color level, and its gray weight. */
const CHANNEL_COUNT = 3;
const MARGIN = 2;
/** The typical density is estimated from every `PROBE_STRIDE`th pixel. */
const PROBE_STRIDE = 11;

/** Return an antialiased disc, as offsets into `sums` and their weights. */
function createDiscKernel(radius: number, width: number): [Int32Array, Float32Array] {
  const [offsets, weights]: [number[], number[]] = [[], []];
  for (let y = -MARGIN; y <= MARGIN; y++) {
    for (let x = -MARGIN; x <= MARGIN; x++) {
      const weight = Math.min(1, radius + 0.5 - Math.hypot(x, y));
      if (weight < 0.1) continue;
      offsets.push(CHANNEL_COUNT * (y * width + x));
      weights.push(weight);
    }
  }
  return [Int32Array.from(offsets), Float32Array.from(weights)];
}

/**
 * Rasterizes many points, which would merge if drawn as opaque dots. A pixel's opacity shows the
 * density of points, and its color their mean level, with nearer points weighted more.
 */
export class DensityRenderer {
  private readonly canvas = document.createElement("canvas");
  private image = new ImageData(1, 1);
  private sums = new Float32Array();

  constructor(private readonly camera: Camera) {}

  draw(painter: CanvasPainter, scene: Scene, points: Float32Array, isMoving: boolean): void {
    const { camera } = this;
    const [width, height] = [camera.width + 2 * MARGIN, camera.height + 2 * MARGIN];
    if (width !== this.image.width || height !== this.image.height) {
      Object.assign(this.canvas, { width, height });
      this.image = new ImageData(width, height);
      this.sums = new Float32Array(CHANNEL_COUNT * width * height);
    }
    const count = points.length / 3;
    const stride = isMoving ? Math.ceil(count / MAX_MOVING_POINTS) : 1;
    this.accumulatePoints(camera.projectPoints(points, stride), scene, stride, count);
    this.flushToImage(painter, scene.showsClouds ? 0.24 : 0.6);
    this.canvas.getContext("2d")?.putImageData(this.image, 0, 0);
    painter.context.globalAlpha = 1;
    painter.context.drawImage(this.canvas, -MARGIN, -MARGIN);
  }

  private accumulatePoints(projected: Float32Array, scene: Scene, stride: number, count: number) {
    const radius = clamp(20 / count ** 0.27, 0.75, 1.9);
    const { sums } = this;
    const { levels, visibility } = scene;
    const { width, height } = this.image;
    const [offsets, weights] = createDiscKernel(radius, width);
    const pointsPerStudent = count / visibility.length;
    for (let offset = 0, point = 0; offset < projected.length; offset += 3, point += stride) {
      const student = (point / pointsPerStudent) | 0;
      const x = ((projected[offset] ?? 0) + MARGIN) | 0;
      const y = ((projected[offset + 1] ?? 0) + MARGIN) | 0;
      if (x < MARGIN || y < MARGIN || x >= width - MARGIN || y >= height - MARGIN) continue;
      if (visibility[student] === HIDDEN) continue;
      const level = levels[student] ?? MISSING_LEVEL;
      const isFaded = visibility[student] === FADED;
      const depthWeight = clamp(1 + 0.45 * (projected[offset + 2] ?? 0), 0.4, 1.8);
      const strength = depthWeight * (isFaded ? 0.2 : 1) * Math.sqrt(stride);
      const isGray = isFaded || level === MISSING_LEVEL;
      const pixel = CHANNEL_COUNT * (y * width + x) + (isGray ? 2 : 0);
      for (let k = 0; k < offsets.length; k++) {
        const target = pixel + (offsets[k] ?? 0);
        const weight = strength * (weights[k] ?? 0);
        sums[target] = (sums[target] ?? 0) + weight;
        if (!isGray) sums[target + 1] = (sums[target + 1] ?? 0) + weight * level;
      }
    }
  }

  /** Convert `sums` to pixels and reset it. Opacity rises with density, from `minOpacity` to 1. */
  private flushToImage(painter: CanvasPainter, minOpacity: number): void {
    const { sums } = this;
    const pixels = new Uint32Array(this.image.data.buffer);
    const colors = Uint32Array.from(painter.ramp, ([r, g, b]) => r | (g << 8) | (b << 16));
    let total = 1e-9;
    let sumOfSquares = 0;
    for (let offset = 0; offset < sums.length; offset += CHANNEL_COUNT * PROBE_STRIDE) {
      const weight = (sums[offset] ?? 0) + (sums[offset + 2] ?? 0);
      total += weight;
      sumOfSquares += weight * weight;
    }
    // Scale by the density around a typical point, which is more stable than the maximum.
    const saturation = Math.max(3, (1.3 * sumOfSquares) / total);
    pixels.fill(0);
    for (let pixel = 0, offset = 0; pixel < pixels.length; pixel++, offset += CHANNEL_COUNT) {
      const colorWeight = sums[offset] ?? 0;
      const grayWeight = sums[offset + 2] ?? 0;
      if (colorWeight + grayWeight === 0) continue;
      const isGray = 6 * colorWeight < grayWeight;
      const weight = isGray ? grayWeight : colorWeight;
      const level = isGray ? MISSING_LEVEL : Math.round((sums[offset + 1] ?? 0) / colorWeight);
      const density = Math.min(1, Math.sqrt(weight / saturation));
      const opacity = Math.min(1, weight) * (minOpacity + (1 - minOpacity) * density);
      pixels[pixel] = (colors[level] ?? 0) | (((isGray ? 150 : 255) * opacity) << 24);
      sums[offset] = sums[offset + 1] = sums[offset + 2] = 0;
    }
  }
}
