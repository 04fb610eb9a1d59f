import { MISSING_LEVEL, type Point2D, type Vector } from "./types";

type CanvasPoint = Point2D | Vector;

interface TextOptions {
  align?: CanvasTextAlign;
  bold?: boolean;
  alpha?: number;
  angle?: number;
  maxWidth?: number;
}

/** Viridis, whose order is legible with any color vision deficiency. */
const VIRIDIS = [
  0x440154, 0x482475, 0x414487, 0x355f8d, 0x2a788e, 0x21918c, 0x22a884, 0x44bf70, 0x7ad151,
  0xbddf26, 0xfde725,
];
const MISSING_COLOR: Vector = [145, 145, 145];

function splitChannels(rgb: number): Vector {
  return [rgb >> 16, (rgb >> 8) & 255, rgb & 255];
}

/** Return a color for each level, omitting the end of the ramp that is nearest the background. */
function buildColorRamp(isDark: boolean): Vector[] {
  const [start, end] = isDark ? [1.9, 10] : [0.3, 9.5];
  return Array.from({ length: MISSING_LEVEL + 1 }, (_, level) => {
    if (level === MISSING_LEVEL) return MISSING_COLOR;
    const position = start + ((end - start) * level) / MISSING_LEVEL;
    const [index, weight] = [Math.floor(position), position % 1];
    const low = splitChannels(VIRIDIS[index] ?? 0);
    const high = splitChannels(VIRIDIS[index + 1] ?? 0);
    return low.map((value, i) => Math.round(value + ((high[i] ?? 0) - value) * weight)) as Vector;
  });
}

const RAMPS = { light: buildColorRamp(false), dark: buildColorRamp(true) };

/** Draws on a canvas in the current theme's colors and font. */
export class CanvasPainter {
  readonly foreground: string;
  readonly background: string;
  readonly ramp: Vector[];
  private readonly fontFamily: string;

  constructor(readonly context: CanvasRenderingContext2D) {
    const { color, backgroundColor, fontFamily } = getComputedStyle(context.canvas);
    [this.foreground, this.background, this.fontFamily] = [color, backgroundColor, fontFamily];
    this.ramp = Number(color.match(/[\d.]+/g)?.[1]) > 127 ? RAMPS.dark : RAMPS.light;
  }

  getLevelColor(level: number): string {
    return `rgb(${this.ramp[level]?.join(" ")})`;
  }

  /** Begin a path through `points`, to be stroked or filled. */
  tracePath(points: CanvasPoint[]): this {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
    return this;
  }

  traceCircle([x, y]: CanvasPoint, radius: number): this {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    return this;
  }

  stroke(globalAlpha: number, lineWidth = 1, strokeStyle = this.foreground): this {
    Object.assign(this.context, { globalAlpha, lineWidth, strokeStyle }).stroke();
    return this;
  }

  fill(globalAlpha: number, fillStyle = this.foreground): this {
    Object.assign(this.context, { globalAlpha, fillStyle }).fill();
    return this;
  }

  /** Set the font, and return `text` truncated to `maxWidth`, with its measured width. */
  fitText(text: string, maxWidth: number, bold = false): [string, number] {
    this.context.font = `${bold ? "600 12px" : "11px"} ${this.fontFamily}`;
    const characters = [...text].slice(0, 120);
    let fitted = characters.join("");
    while (this.context.measureText(fitted).width > maxWidth && characters.pop()) {
      fitted = `${characters.join("")}…`;
    }
    return [fitted, this.context.measureText(fitted).width];
  }

  /** Draw text with a halo in the background color, so that it is legible over points. */
  drawText(text: string, [x, y]: CanvasPoint, options: TextOptions = {}): void {
    const { align = "center", bold = false, alpha = 0.7, angle = 0, maxWidth = 400 } = options;
    const { context } = this;
    const [fitted] = this.fitText(text, maxWidth, bold);
    context.save();
    context.translate(x, y);
    context.rotate(angle);
    Object.assign(context, { textAlign: align, textBaseline: "middle", lineJoin: "round" });
    Object.assign(context, { globalAlpha: 0.85, lineWidth: 3.5, strokeStyle: this.background });
    context.strokeText(fitted, 0, 0);
    Object.assign(context, { globalAlpha: alpha, fillStyle: this.foreground });
    context.fillText(fitted, 0, 0);
    context.restore();
  }
}
