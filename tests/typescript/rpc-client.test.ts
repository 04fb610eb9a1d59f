import assert from "node:assert/strict";
import { test } from "node:test";
import { copyBuffer, RpcClient, type RpcTraits } from "../../src/core/rpc-client";

const CACHE_SIZE = 400;
const STOPPED_PATTERN = /The kernel has stopped or restarted/;

interface Requests {
  page(index: number): { title: string };
  topic(index: number): { title: string };
}

const encodeRequest = (index: number) => JSON.stringify(["page", index]);

/** A widget model that records the index of each request, and responds when a test tells it to. */
class FakeModel {
  readonly sentIndices: number[] = [];
  readonly listeners = new Map<string, (...args: unknown[]) => void>();
  connected = true;

  constructor(private readonly preloaded: RpcTraits["_preloaded"]) {}

  get() {
    return this.preloaded;
  }

  on(event: string, listener: (...args: unknown[]) => void) {
    this.listeners.set(event, listener);
  }

  off(event: string, listener: unknown) {
    if (this.listeners.get(event) === listener) this.listeners.delete(event);
  }

  send({ request }: { request: string }) {
    if (!this.connected) throw new Error("Cannot send");
    this.sentIndices.push(JSON.parse(request)[1]);
  }

  respond(index: number, overrides: object = {}, buffers: DataView[] = []) {
    const message = {
      request: encodeRequest(index),
      fields: { title: `Page ${index}` },
      binary: [],
    };
    this.listeners.get("msg:custom")?.({ ...message, ...overrides }, buffers);
  }

  restart() {
    this.connected = false;
    this.listeners.get("comm_live_update")?.();
  }
}

function createClient(preloaded: RpcTraits["_preloaded"] = []) {
  const model = new FakeModel(preloaded);
  const controller = new AbortController();
  const rpc = new RpcClient<Requests>(model as never, controller.signal);
  /** Request and respond to the pages from `start` to `end`, exclusive. */
  const loadPages = (start: number, end: number) => {
    for (let index = start; index < end; index++) {
      rpc.request("page", index);
      model.respond(index);
    }
  };
  return { kernel: rpc, model, controller, loadPages };
}

test("responses are matched to requests in any order", async () => {
  const { kernel: rpc, model } = createClient();
  const responses = Promise.all([rpc.request("page", 1), rpc.request("page", 2)]);
  model.respond(2);
  model.respond(1);
  assert.deepEqual(await responses, [{ title: "Page 1" }, { title: "Page 2" }]);
});

test("binary buffers become named fields", async () => {
  const { kernel: rpc, model } = createClient();
  const [image, mask] = [new DataView(new ArrayBuffer(1)), new DataView(new ArrayBuffer(2))];
  const response = rpc.request("page", 1);
  model.respond(1, { binary: ["image", "mask"] }, [image, mask]);
  assert.deepEqual(await response, { title: "Page 1", image, mask });
});

test("a pending or cached request is sent once", () => {
  const { kernel: rpc, model } = createClient();
  const response = rpc.request("page", 1);
  assert.equal(rpc.requestLater("page", 1), response);
  model.respond(1);
  assert.equal(rpc.request("page", 1), response);
  assert.deepEqual(model.sentIndices, [1]);
});

test("the cache key includes the request name", () => {
  const { kernel: rpc, model } = createClient();
  assert.notEqual(rpc.request("page", 1), rpc.request("topic", 1));
  assert.deepEqual(model.sentIndices, [1, 1]);
});

test("a preloaded response needs no message", async () => {
  const image = new DataView(new ArrayBuffer(1));
  const { kernel: rpc, model } = createClient([
    { request: encodeRequest(1), fields: { title: "Cover" }, binary: ["image"], buffers: [image] },
  ]);
  assert.deepEqual(await rpc.request("page", 1), { title: "Cover", image });
  assert.deepEqual(model.sentIndices, []);
});

test("invalidate removes only the named response", () => {
  const { kernel: rpc, model, loadPages } = createClient();
  loadPages(1, 3);
  rpc.invalidate("page", 1);
  loadPages(1, 3);
  assert.deepEqual(model.sentIndices, [1, 2, 1]);
});

test("invalidate keeps a pending request", () => {
  const { kernel: rpc, model } = createClient();
  const response = rpc.request("page", 1);
  rpc.invalidate("page", 1);
  assert.equal(rpc.request("page", 1), response);
  assert.deepEqual(model.sentIndices, [1]);
});

test("a full cache evicts the least recently used response", () => {
  const { kernel: rpc, model, loadPages } = createClient();
  loadPages(0, CACHE_SIZE);
  rpc.request("page", 0);
  loadPages(CACHE_SIZE, CACHE_SIZE + 1);
  for (const index of [0, 2, 1]) rpc.request("page", index);
  assert.deepEqual(model.sentIndices.slice(CACHE_SIZE), [CACHE_SIZE, 1]);
});

test("a pending request is never evicted", () => {
  const { kernel: rpc, loadPages } = createClient();
  const response = rpc.request("page", 0);
  loadPages(1, CACHE_SIZE + 10);
  assert.equal(rpc.request("page", 0), response);
});

test("at most two requests are in flight, and background requests keep their order", () => {
  const { kernel: rpc, model } = createClient();
  for (const index of [1, 2, 3, 4]) rpc.requestLater("page", index);
  assert.deepEqual(model.sentIndices, [1, 2]);
  model.respond(2);
  assert.deepEqual(model.sentIndices, [1, 2, 3]);
  model.respond(1);
  assert.deepEqual(model.sentIndices, [1, 2, 3, 4]);
});

test("the latest urgent request is sent first", () => {
  const { kernel: rpc, model } = createClient();
  for (const index of [1, 2, 3]) rpc.requestLater("page", index);
  for (const index of [4, 5]) rpc.request("page", index);
  for (const index of [1, 2, 5]) model.respond(index);
  assert.deepEqual(model.sentIndices, [1, 2, 5, 4, 3]);
});

test("request promotes a queued background request without duplicating it", () => {
  const { kernel: rpc, model } = createClient();
  for (const index of [1, 2, 3, 4]) rpc.requestLater("page", index);
  rpc.request("page", 4);
  for (const index of [1, 2, 3]) model.respond(index);
  assert.deepEqual(model.sentIndices, [1, 2, 4, 3]);
});

test("a response to another view's request frees no slot", () => {
  const { kernel: rpc, model } = createClient();
  for (const index of [1, 2, 3]) rpc.requestLater("page", index);
  model.respond(9);
  assert.deepEqual(model.sentIndices, [1, 2]);
});

test("a response to another view's request resolves the same queued request", async () => {
  const { kernel: rpc, model } = createClient();
  const responses = [1, 2, 3].map((index) => rpc.requestLater("page", index));
  for (const index of [3, 1]) model.respond(index);
  assert.deepEqual(await responses[2], { title: "Page 3" });
  assert.deepEqual(model.sentIndices, [1, 2]);
});

test("an error rejects its request, frees its slot and is not cached", async () => {
  const { kernel: rpc, model } = createClient();
  const [failure] = [1, 2, 3].map((index) => rpc.requestLater("page", index));
  model.respond(1, { error: "No page 1" });
  await assert.rejects(failure, { message: "No page 1" });
  assert.deepEqual(model.sentIndices, [1, 2, 3]);

  model.respond(2);
  const retry = rpc.request("page", 1);
  model.respond(1);
  assert.deepEqual(await retry, { title: "Page 1" });
});

test("a request is rejected when send throws, and can be retried", async () => {
  const { kernel: rpc, model } = createClient();
  model.connected = false;
  await assert.rejects(rpc.request("page", 1), STOPPED_PATTERN);
  model.connected = true;
  rpc.request("page", 1);
  assert.deepEqual(model.sentIndices, [1]);
});

test("a restart rejects in-flight and queued requests, and keeps the cache", async () => {
  const { kernel: rpc, model, loadPages } = createClient();
  loadPages(0, 1);
  const responses = [1, 2, 3, 4, 5].map((index) => rpc.request("page", index));
  model.restart();
  await Promise.all(responses.map((response) => assert.rejects(response, STOPPED_PATTERN)));
  assert.deepEqual(await rpc.request("page", 0), { title: "Page 0" });
});

test("aborting removes the model's listeners", () => {
  const { model, controller } = createClient();
  assert.notEqual(model.listeners.size, 0);
  controller.abort();
  assert.equal(model.listeners.size, 0);
});

test("copyBuffer copies an unaligned view into an aligned buffer", () => {
  const message = new Uint8Array(7);
  message.set(new Uint8Array(Float32Array.of(1.5).buffer), 1);
  const copy = copyBuffer(new DataView(message.buffer, 1, 4));
  message.fill(0);
  assert.deepEqual([...new Float32Array(copy)], [1.5]);
});
