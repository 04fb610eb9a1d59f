import assert from "node:assert/strict";
import { test } from "node:test";
import { restoreBuffers, toDataView } from "../../src/core/host/buffers";

const createView = (...values: number[]) => new DataView(Uint8Array.from(values).buffer);

test("toDataView wraps a whole ArrayBuffer", () => {
  assert.deepEqual(toDataView(Uint8Array.of(1, 2).buffer), createView(1, 2));
});

test("toDataView keeps the offset and length of a view, without copying", () => {
  const array = Uint8Array.of(1, 2, 3, 4);
  const view = toDataView(array.subarray(1, 3));
  assert.deepEqual(view, createView(2, 3));
  assert.equal(view.buffer, array.buffer);
});

test("restoreBuffers restores buffers at top-level, nested and indexed paths", () => {
  const state = { title: "Deck", replies: [{ buffers: [null, null] }], plot: {} };
  const paths = [["image"], ["replies", 0, "buffers", 1], ["plot", "points"]];
  const buffers = [Uint8Array.of(1).buffer, Uint8Array.of(2), createView(3)];
  assert.equal(restoreBuffers(state, paths, buffers), state);
  assert.deepEqual(state, {
    title: "Deck",
    image: createView(1),
    replies: [{ buffers: [null, createView(2)] }],
    plot: { points: createView(3) },
  });
});
