import assert from "node:assert/strict";
import { mock, type TestContext, test } from "node:test";
import { HostModel } from "../../src/core/host/model";
import { mountWidget } from "../../src/core/host/mount";

/** Each `_esm` exports the definition that its test has stored under its id. */
const ESM_PREFIX = "export default globalThis.widgetDefinitions.";

/** Stub the DOM and object URLs, and return a function that mounts the widget `root`. */
function createHost(context: TestContext, widgetDefinitions: Record<string, unknown>) {
  const styles = new Set<{ textContent: string }>();
  const createElement = () => {
    const style = { textContent: "", remove: () => styles.delete(style) };
    return style;
  };
  const document = { createElement, head: { append: styles.add.bind(styles) } };
  Object.assign(globalThis, { document, widgetDefinitions });

  // Node imports data: URLs but not blob: URLs. The fragment bypasses its module cache.
  const createBlob = context.mock.method(globalThis, "Blob");
  const createUrl = context.mock.method(URL, "createObjectURL", () => {
    const [source] = createBlob.mock.calls.at(-1).arguments[0];
    return `data:text/javascript,${source}#${crypto.randomUUID()}`;
  });
  const revokeUrl = context.mock.method(URL, "revokeObjectURL", () => {});

  const models = Object.fromEntries(
    Object.keys(widgetDefinitions).map((id) => [
      id,
      new HostModel(
        { _esm: ESM_PREFIX + id, _css: `.${id} {}`, page: 1 },
        { send() {}, save() {} },
      ),
    ]),
  );
  const findModel = mock.fn((id: string) => models[id]);
  const controller = new AbortController();
  const el = {} as HTMLElement;
  const mountRoot = () => mountWidget({ id: "root", el, findModel, signal: controller.signal });
  return { mountRoot, el, models, find: findModel, controller, styles, createUrl, revokeUrl };
}

test("mountWidget adds the stylesheet, initializes, then renders into the element", async (context) => {
  const calls: unknown[] = [];
  const { mountRoot, el, styles } = createHost(context, {
    root: {
      initialize: async ({ model }) => {
        await Promise.resolve();
        calls.push(["initialize", model.get("page")]);
      },
      render: (props) => calls.push(["render", props.el === el]),
    },
  });
  await mountRoot();
  assert.deepEqual(calls, [
    ["initialize", 1],
    ["render", true],
  ]);
  assert.deepEqual(
    [...styles].map((style) => style.textContent),
    [".root {}"],
  );
});

test("the default export may be an async factory", async (context) => {
  const render = mock.fn();
  await createHost(context, { root: async () => ({ render }) }).mountRoot();
  assert.equal(render.mock.callCount(), 1);
});

test("aborting runs cleanup functions and removes the style and listeners", async (context) => {
  const calls: string[] = [];
  const { mountRoot, models, controller, styles } = createHost(context, {
    root: {
      initialize: () => () => calls.push("initialize cleanup"),
      render: ({ model }) => {
        model.on("change:page", () => calls.push("change"));
        return () => calls.push("render cleanup");
      },
    },
  });
  await mountRoot();
  models.root.update({ page: 2 });
  assert.deepEqual(calls, ["change"]);
  controller.abort();
  models.root.update({ page: 3 });
  assert.deepEqual(calls.sort(), ["change", "initialize cleanup", "render cleanup"]);
  assert.equal(styles.size, 0);
});

test("aborting during the import rejects before any side effect", async (context) => {
  const initialize = mock.fn();
  const { mountRoot, controller, styles } = createHost(context, { root: { initialize } });
  const pendingMount = mountRoot();
  controller.abort();
  await assert.rejects(pendingMount, { name: "AbortError" });
  assert.equal(initialize.mock.callCount(), 0);
  assert.equal(styles.size, 0);
});

test("aborting during initialize runs its cleanup and skips render", async (context) => {
  const [cleanup, render] = [mock.fn(), mock.fn()];
  const initialize = () => {
    controller.abort();
    return cleanup;
  };
  const { mountRoot, controller } = createHost(context, { root: { initialize, render } });
  await mountRoot();
  assert.equal(cleanup.mock.callCount(), 1);
  assert.equal(render.mock.callCount(), 0);
});

test("a failed import rejects and revokes its object URL", async (context) => {
  const { mountRoot, models, createUrl, revokeUrl } = createHost(context, { root: {} });
  models.root.update({ _esm: "export default (" });
  await assert.rejects(mountRoot(), SyntaxError);
  assert.deepEqual(revokeUrl.mock.calls[0].arguments, [createUrl.mock.calls[0].result]);
});

/** Mount a root widget, and return the `host` that its render function receives. */
async function mountParent(context: TestContext, child: object) {
  const render = mock.fn();
  const fixture = createHost(context, { root: { render }, child });
  await fixture.mountRoot();
  return { ...fixture, host: render.mock.calls[0].arguments[0].host };
}

test("a child is looked up and initialized once, and exposes its exports", async (context) => {
  const initialize = mock.fn(() => ({ version: 1 }));
  const { host, find: findModel } = await mountParent(context, { initialize });
  const [first, second, model] = await Promise.all([
    host.getWidget("anywidget:child"),
    host.getWidget("anywidget:child"),
    host.getModel("anywidget:child"),
  ]);
  assert.equal(first, second);
  assert.deepEqual(first.exports, { version: 1 });
  assert.equal(model.get("_css"), ".child {}");
  assert.equal(initialize.mock.callCount(), 1);
  assert.deepEqual(
    findModel.mock.calls.map((call) => call.arguments[0]),
    ["root", "child"],
  );
});

test("a child's view ends with its own signal or with the root's", async (context) => {
  const removedViews: string[] = [];
  const { host, controller } = await mountParent(context, {
    render:
      ({ el }) =>
      () =>
        removedViews.push(el.id),
  });
  const child = await host.getWidget("anywidget:child");
  const viewController = new AbortController();
  await child.render({ el: { id: "first" }, signal: viewController.signal });
  await child.render({ el: { id: "second" }, signal: new AbortController().signal });
  viewController.abort();
  assert.deepEqual(removedViews, ["first"]);
  controller.abort();
  assert.deepEqual(removedViews, ["first", "second"]);
});

test("a reference without the anywidget prefix is rejected", async (context) => {
  const { host } = await mountParent(context, {});
  await assert.rejects(host.getWidget("child"), /must start with "anywidget:"; got "child"/);
  await assert.rejects(host.getModel("child"), /must start with "anywidget:"; got "child"/);
});
