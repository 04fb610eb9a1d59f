type NumericArray = Float32Array | Float64Array | Uint32Array;

/** Limit `value` to the range from `min` to `max`. `min` wins if it exceeds `max`. */
export function clamp(value: number, min: number, max: number): number {
  return Math.max(min, Math.min(max, value));
}

/** Return which of `binCount` equal bins contains `fraction`, a position from 0 to 1. */
export function getBinIndex(fraction: number, binCount: number): number {
  return clamp(Math.floor(fraction * binCount), 0, binCount - 1);
}

export function addAt(sums: NumericArray, index: number, amount: number): void {
  sums[index] = (sums[index] ?? 0) + amount;
}

/** Return the largest value, or 0 if none is positive. */
export function getMax(values: NumericArray): number {
  return (values as Float64Array).reduce((max, value) => Math.max(max, value), 0);
}
