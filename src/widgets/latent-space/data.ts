import { copyBuffer } from "../../core/rpc-client";
import { type Client, type Column, type Layout, SAMPLE_COUNT } from "./types";

export async function loadLayout(rpc: Client, projection: string, axes: number[]): Promise<Layout> {
  const dimensions = projection === "latent" ? axes : [];
  const response = await rpc.request("layout", projection, ...dimensions);
  const points = new Float32Array(copyBuffer(response.points));
  const deviations = response.deviations && new Float32Array(copyBuffer(response.deviations));
  let samples: Float32Array | null = null;
  return {
    axes: response.axes,
    arrows: response.arrows,
    points,
    get samples() {
      samples ??= deviations && drawSamples(points, deviations);
      return samples;
    },
  };
}

export async function loadColumn(rpc: Client, name: string): Promise<Column> {
  const { values, levels, ...scale } = await rpc.request("column", name);
  return {
    ...scale,
    values: new Float32Array(copyBuffer(values)),
    levels: new Uint8Array(copyBuffer(levels)),
  };
}

/** Sample from each student's normal distribution, with a fixed seed (xorshift and Box–Muller). */
function drawSamples(points: Float32Array, deviations: Float32Array): Float32Array {
  let seed = 0x9e3779b9;
  const nextUniform = () => {
    seed ^= seed << 13;
    seed ^= seed >>> 17;
    seed ^= seed << 5;
    return (seed >>> 0) / 2 ** 32;
  };
  const samples = new Float32Array(points.length * SAMPLE_COUNT);
  for (let index = 0; index < samples.length; index++) {
    const source = 3 * Math.floor(index / (3 * SAMPLE_COUNT)) + (index % 3);
    const normal = Math.sqrt(-2 * Math.log(nextUniform())) * Math.cos(2 * Math.PI * nextUniform());
    samples[index] = (points[source] ?? 0) + (deviations[source] ?? 0) * normal;
  }
  return samples;
}

/** Format a value to three significant digits, or as an integer from 100 up. */
export function formatNumber(value: number): string {
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : {};
  return value.toLocaleString("en", { maximumFractionDigits: 0, ...digits });
}

export function formatStudentValue({ values, letters }: Column, student: number): string {
  const value = values[student] ?? Number.NaN;
  return Number.isNaN(value) ? "no value" : (letters[value] ?? formatNumber(value));
}

/** Return the smallest 1, 2 or 5 × 10ⁿ that divides `span` into at most `maxIntervals`. */
export function computeNiceStep(span: number, maxIntervals: number): number {
  const minStep = (span || 1) / maxIntervals;
  const power = 10 ** Math.floor(Math.log10(minStep));
  return power * ([1, 2, 5].find((step) => step * power >= minStep) ?? 10);
}
