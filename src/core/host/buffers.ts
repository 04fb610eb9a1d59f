import type { WidgetState } from "./model";

/** The keys and indices of a binary value in a widget's state. */
export type BufferPath = (string | number)[];
type BinaryValue = ArrayBuffer | ArrayBufferView;

/** Insert `buffers` into `state` at `paths`, as in Jupyter's widget protocol, and return it. */
export function restoreBuffers(state: WidgetState, paths: BufferPath[], buffers: BinaryValue[]) {
  paths.forEach((path, i) => {
    const parent = path.slice(0, -1).reduce((node, key) => node[key] as WidgetState, state);
    parent[path.at(-1) as string] = toDataView(buffers[i] as BinaryValue);
  });
  return state;
}

/** Wrap a buffer in a DataView, the binary type that widgets expect, without copying. */
export function toDataView(buffer: BinaryValue): DataView {
  if (!ArrayBuffer.isView(buffer)) return new DataView(buffer);
  return new DataView(buffer.buffer, buffer.byteOffset, buffer.byteLength);
}
