import { clamp } from "../../core/math";
import type { Vector } from "./types";

/** The distance from the camera to the cube's center, in half edges. */
const CAMERA_DISTANCE = 7;
const INITIAL_POSE = { yaw: -0.6, pitch: 0.38, zoom: 1, panX: 0, panY: 0 };
/** The height of the legend at the top of the canvas, in pixels. */
const LEGEND_HEIGHT = 36;

/** A perspective camera. The cube's first axis points right, its second away and its third up. */
export class Camera {
  width = 0;
  height = 0;
  /** With one or two axes there is no rotation, and the second axis points up. */
  isFlat = false;
  private pose = { ...INITIAL_POSE };
  private buffer = new Float32Array();

  reset(): void {
    this.pose = { ...INITIAL_POSE };
  }

  /** Rotate by a drag of `dx` and `dy` pixels. */
  rotate(dx: number, dy: number): void {
    this.pose.yaw += dx / 130;
    this.pose.pitch = clamp(this.pose.pitch + dy / 130, -1.5, 1.5);
  }

  pan(dx: number, dy: number): void {
    this.pose.panX += dx;
    this.pose.panY += dy;
  }

  /** Zoom about the canvas point (`x`, `y`). */
  zoomBy(factor: number, x = this.width / 2, y = this.height / 2): void {
    const { zoom, panX, panY } = this.pose;
    this.pose.zoom = clamp(zoom * factor, 0.4, 40);
    const growth = this.pose.zoom / zoom - 1;
    this.pan((panX + this.width / 2 - x) * growth, (panY + this.height / 2 - y) * growth);
  }

  /** Return the canvas x and y in pixels, and the nearness to the camera in half edges. */
  projectPoint(point: Vector): Vector {
    const projected = this.projectInto(Float32Array.from(point), new Float32Array(3), 1);
    const [x = 0, y = 0, nearness = 0] = projected;
    return [x, y, nearness];
  }

  /** Project every `stride`th point like `projectPoint`. The next call overwrites the result. */
  projectPoints(points: Float32Array, stride = 1): Float32Array {
    const length = 3 * Math.ceil(points.length / 3 / stride);
    if (this.buffer.length < length) this.buffer = new Float32Array(length);
    return this.projectInto(points, this.buffer, stride).subarray(0, length);
  }

  private projectInto(points: Float32Array, output: Float32Array, stride: number): Float32Array {
    const { isFlat, width, height } = this;
    const { yaw, pitch, zoom, panX, panY } = this.pose;
    const [cosYaw, sinYaw] = isFlat ? [1, 0] : [Math.cos(yaw), Math.sin(yaw)];
    const [cosPitch, sinPitch] = isFlat ? [0, 1] : [Math.cos(pitch), Math.sin(pitch)];
    const size = Math.min((width - 70) / 3.15, (height - LEGEND_HEIGHT - 30) / 3.2);
    const scaleX = zoom * (isFlat ? width / 2 - 56 : size);
    const scaleY = zoom * (isFlat ? (height - LEGEND_HEIGHT) / 2 - 56 : size);
    const centerX = width / 2 + panX + 10;
    const centerY = (height + LEGEND_HEIGHT) / 2 + panY - (isFlat ? 16 : 38);
    for (let offset = 0, outputIndex = 0; offset < points.length; offset += 3 * stride) {
      const x = points[offset] ?? 0;
      const y = points[offset + 1] ?? 0;
      const z = points[offset + 2] ?? 0;
      const depth = x * sinYaw + y * cosYaw;
      const nearness = z * sinPitch - depth * cosPitch;
      const perspective = CAMERA_DISTANCE / Math.max(1, CAMERA_DISTANCE - nearness);
      output[outputIndex++] = centerX + scaleX * perspective * (x * cosYaw - y * sinYaw);
      output[outputIndex++] = centerY - scaleY * perspective * (z * cosPitch + depth * sinPitch);
      output[outputIndex++] = nearness;
    }
    return output;
  }
}
