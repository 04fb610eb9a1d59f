import type { RenderProps } from "@anywidget/types";
import "../../core/base.css";
import "../../core/chip.css";
import "../../core/slides/slides.css";
import "./setup.css";
import { AsyncView } from "../../core/async-view";
import { createButton } from "../../core/controls";
import { createRoot, h, setChildren } from "../../core/dom";
import { bindEscapeToNotebook } from "../../core/keyboard";
import { RpcClient, type RpcTraits } from "../../core/rpc-client";
import { ThumbnailLoader } from "../../core/slides/slide-image";
import { createListControl, createMappingControl, createTextControl } from "./controls";
import type { Client, Field, Requests, SetupResponse, Value } from "./types";

const LOCKED_MESSAGE =
  "This was set when the course was opened in Python, which overrides the file.";

function createField(field: Field, thumbnails: ThumbnailLoader, onChange: (value: Value) => void) {
  const controls =
    field.control === "mapping"
      ? createMappingControl(field, thumbnails, onChange)
      : field.control === "list"
        ? createListControl(field, onChange)
        : createTextControl(field, onChange);
  const element = h(
    "fieldset",
    "lector-setup-field",
    { disabled: field.locked },
    h("legend", "", field.label, h("code", "lector-note", field.name)),
    h("p", "lector-note", field.locked ? LOCKED_MESSAGE : field.description),
    field.error && h("p", "lector-setup-error", { role: "alert" }, field.error),
    h("div", "lector-setup-controls", ...controls),
    field.status && h("p", "lector-setup-status", field.status),
  );
  element.dataset.setting = field.name;
  return element;
}

function createSummary({ summary }: SetupResponse): HTMLElement {
  const sections = summary.flatMap(([heading, rows]) => [
    h("h3", "lector-heading", heading),
    h("dl", "", ...rows.flatMap(([name, text]) => [h("dt", "", name), h("dd", "", text)])),
  ]);
  return h("aside", "lector-setup-summary", { ariaLabel: "What was found" }, ...sections);
}

function renderForm(form: HTMLFormElement, setup: SetupResponse, rpc: Client, signal: AbortSignal) {
  const changes = new Map<string, Value>();
  const status = h("span", "lector-setup-message", { role: "status" }, setup.message);
  const saveButton = h("button", "lector-control lector-setup-save", { disabled: true }, "Save");
  // On success the dashboard renders this widget again, with the new state.
  const showProgress = async (text: string, request: Promise<object>) => {
    setChildren(status, text);
    status.classList.remove("lector-setup-error");
    saveButton.disabled = true;
    await request.catch((error: Error) => {
      setChildren(status, error.message);
      status.classList.add("lector-setup-error");
      saveButton.disabled = !changes.size;
    });
  };
  const onclick = () => showProgress("Reading the files…", rpc.request("reload"));
  const reloadButton = createButton("Read the files again", { type: "button", onclick });
  form.onsubmit = (event) => {
    event.preventDefault();
    if (changes.size)
      void showProgress("Saving…", rpc.request("save", Object.fromEntries(changes)));
  };

  const thumbnails = new ThumbnailLoader(rpc, signal);
  const trackChanges = (field: Field) => (value: Value) => {
    if (JSON.stringify(value) === JSON.stringify(field.value)) changes.delete(field.name);
    else changes.set(field.name, value);
    saveButton.disabled = !changes.size;
    reloadButton.disabled = changes.size > 0; // reloading would discard them
    setChildren(status, changes.size ? "Not saved yet." : setup.message);
  };
  const groups = setup.groups.map(({ heading, collapsed, fields }) => {
    const summary = h("summary", "lector-heading", heading);
    const elements = fields.map((field) => createField(field, thumbnails, trackChanges(field)));
    return h("details", "", { open: !collapsed }, summary, ...elements);
  });
  const settings = h("div", "lector-setup-settings", ...groups);
  const body = h("div", "lector-setup-body", settings, createSummary(setup));
  setChildren(form, h("div", "lector-toolbar", saveButton, reloadButton, status), body);
}

function render({ model, el, signal }: RenderProps<RpcTraits>): void {
  const root = createRoot(el, "lector-setup", "Course setup");
  const rpc = new RpcClient<Requests>(model, signal);
  const form = h("form");
  const view = new AsyncView(form);
  root.append(view.element);
  void view.load(rpc.request("describe"), (setup) => renderForm(form, setup, rpc, signal));
  bindEscapeToNotebook(root);
}

export default { render };
