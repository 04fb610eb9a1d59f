import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { HostModel, type WidgetState } from "../../src/core/host/model";

function createModel(state: WidgetState = { page: 1, topic: "heap" }) {
  const sentMessages: unknown[] = [];
  const savedChanges: WidgetState[] = [];
  const model = new HostModel(state, {
    send: (content) => sentMessages.push(content),
    save: (changes) => savedChanges.push(changes),
  });
  const controller = new AbortController();
  return {
    model,
    view: model.createView(controller.signal),
    controller,
    sentMessages,
    savedChanges,
  };
}

test("update applies all traits, then emits an event per changed trait and one change", () => {
  const { model, view } = createModel({ page: 1, topic: "heap", zoom: 1 });
  const events: unknown[] = [];
  for (const event of ["change", "change:page", "change:topic", "change:zoom"]) {
    view.on(event, () => events.push([event, view.get("topic")]));
  }
  model.update({ page: 2, topic: "tree", zoom: 1 });
  assert.deepEqual(events, [
    ["change:page", "tree"],
    ["change:topic", "tree"],
    ["change", "tree"],
  ]);
});

test("an update from the kernel is not saved back", () => {
  const { model, view, savedChanges } = createModel();
  model.update({ page: 2 });
  view.save_changes();
  assert.deepEqual(savedChanges, []);
});

test("set notifies other views at once, and save_changes sends one batch", () => {
  const { model, view, savedChanges } = createModel();
  const listener = mock.fn();
  model.createView(new AbortController().signal).on("change:page", listener);
  view.set("page", 2);
  view.set("page", 3);
  view.set("topic", "tree");
  assert.equal(listener.mock.callCount(), 2);
  assert.equal(model.get("page"), 3);
  assert.deepEqual(savedChanges, []);
  view.save_changes();
  view.save_changes();
  assert.deepEqual(savedChanges, [{ page: 3, topic: "tree" }]);
});

const createView = (values: number[], offset = 0) =>
  new DataView(Uint8Array.from(values).buffer, offset);

const COMPARISONS: [string, unknown, unknown, boolean][] = [
  ["NaN and NaN", Number.NaN, Number.NaN, false],
  ["equal nested values", { ids: ["a"], size: 1 }, { size: 1, ids: ["a"] }, false],
  ["equal bytes at different offsets", createView([1, 2]), createView([0, 1, 2], 1), false],
  ["different nested values", { ids: ["a"] }, { ids: ["b"] }, true],
  ["an array and a longer array", ["a"], ["a", "b"], true],
  ["an empty array and an empty object", [], {}, true],
  ["null and an empty object", null, {}, true],
  ["a number and a string", 1, "1", true],
  ["different bytes", createView([1, 2]), createView([1, 3]), true],
  ["a view and a longer view", createView([1]), createView([1, 2]), true],
  ["different ArrayBuffers", Uint8Array.of(1).buffer, Uint8Array.of(2).buffer, true],
];

for (const [name, previous, next, isChange] of COMPARISONS) {
  test(`set treats ${name} as ${isChange ? "a change" : "no change"}`, () => {
    const { view, savedChanges } = createModel({ value: previous });
    const listener = mock.fn();
    view.on("change", listener);
    view.set("value", next);
    view.save_changes();
    assert.equal(listener.mock.callCount(), Number(isChange));
    assert.equal(savedChanges.length, Number(isChange));
  });
}

test("custom messages pass in both directions", () => {
  const { model, view, sentMessages } = createModel();
  const listener = mock.fn();
  const buffers = [createView([1])];
  view.on("msg:custom", listener);
  view.send({ request: "page" });
  model.receive({ title: "Cover" }, buffers);
  assert.deepEqual(sentMessages, [{ request: "page" }]);
  assert.deepEqual(listener.mock.calls[0].arguments, [{ title: "Cover" }, buffers]);
});

test("on accepts space-separated events", () => {
  const { model, view } = createModel();
  const listener = mock.fn();
  view.on("change:page change:topic", listener);
  model.update({ page: 2, topic: "tree" });
  assert.equal(listener.mock.callCount(), 2);
});

test("off removes listeners by event and listener, by event, or by listener", () => {
  const countCallsAfterOff = (event: string | null, passListener: boolean) => {
    const { model, view } = createModel();
    const listeners = [mock.fn(), mock.fn()];
    for (const listener of listeners) view.on("change:page change:topic", listener);
    view.off(event, passListener ? listeners[0] : null);
    model.update({ page: 2, topic: "tree" });
    return listeners.map((listener) => listener.mock.callCount());
  };
  assert.deepEqual(countCallsAfterOff("change:page", true), [1, 2]);
  assert.deepEqual(countCallsAfterOff("change:page", false), [1, 1]);
  assert.deepEqual(countCallsAfterOff(null, true), [0, 2]);
});

test("aborting a view removes only that view's listeners", () => {
  const { model, view, controller } = createModel();
  const [removedListener, retainedListener] = [mock.fn(), mock.fn()];
  view.on("change", removedListener);
  model.createView(new AbortController().signal).on("change", retainedListener);
  controller.abort();
  model.update({ page: 2 });
  assert.equal(removedListener.mock.callCount(), 0);
  assert.equal(retainedListener.mock.callCount(), 1);
});
