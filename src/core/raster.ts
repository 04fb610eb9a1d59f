/** The palette as RGB, for canvases. Varying only the opacity suits light and dark themes. */
const HUES = {
  amber: [230, 159, 0],
  blue: [47, 127, 209],
  green: [0, 158, 115],
  purple: [204, 121, 167],
} as const;

export type Hue = keyof typeof HUES;

/** Paint one pixel per cell, with an opacity from 0 to 1. CSS scales the canvas. */
export function paintCells(
  canvas: HTMLCanvasElement,
  [columnCount, rowCount]: [number, number],
  hue: Hue,
  getOpacity: (column: number, row: number) => number,
): void {
  Object.assign(canvas, { width: columnCount, height: rowCount });
  if (!columnCount || !rowCount) return;
  const image = new ImageData(columnCount, rowCount);
  const [red, green, blue] = HUES[hue];
  for (let row = 0, offset = 0; row < rowCount; row++) {
    for (let column = 0; column < columnCount; column++) {
      image.data[offset++] = red;
      image.data[offset++] = green;
      image.data[offset++] = blue;
      image.data[offset++] = 255 * getOpacity(column, row);
    }
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}
