export function toPercent(fraction: number): string {
  return `${(100 * fraction).toFixed(2)}%`;
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Format a duration in its two largest units, as in "45 s", "3 min 5 s" and "2 h 10 min". */
export function formatDuration(seconds: number): string {
  const rounded = Math.round(seconds);
  if (rounded < 60) return `${rounded} s`;
  const [count, majorUnit, minorUnit] =
    rounded < 3600 ? [rounded, "min", "s"] : [Math.round(rounded / 60), "h", "min"];
  const remainder = count % 60;
  const major = `${Math.floor(count / 60).toLocaleString("en")} ${majorUnit}`;
  return remainder ? `${major} ${remainder} ${minorUnit}` : major;
}

/** Capitalize a built-in name. Names and ids from the user's data must be shown unchanged. */
export function capitalize(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1);
}
