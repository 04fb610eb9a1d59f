import type { AnyModel } from "@anywidget/types";

export type WidgetState = Record<string, unknown>;
type Listener = (...args: never[]) => void;

/** The destination of a model's messages: a kernel's comm, or a report's stored responses. */
export interface Transport {
  /** Send a custom message. Responses arrive through `HostModel.receive`. */
  send(content: unknown): void;
  /** Send the traits that the browser has changed. */
  save(changes: WidgetState): void;
}

/** A widget's traits and events, for a page that has no widget manager. */
export class HostModel {
  private listeners: { event: string; listener: Listener; owner: AbortSignal }[] = [];
  private unsavedChanges: WidgetState = {};

  constructor(
    private readonly state: WidgetState,
    private readonly transport: Transport,
  ) {}

  get(name: string): unknown {
    return this.state[name];
  }

  /** Apply trait changes from the kernel. They are not sent back. */
  update(changes: WidgetState): void {
    const isChanged = (name: string) => !isDeepEqual(this.state[name], changes[name]);
    const changedNames = Object.keys(changes).filter(isChanged);
    Object.assign(this.state, changes);
    for (const name of changedNames) this.emit(`change:${name}`);
    if (changedNames.length) this.emit("change");
  }

  /** Dispatch a custom message from the kernel. */
  receive(content: unknown, buffers: DataView[]): void {
    this.emit("msg:custom", content, buffers);
  }

  /** Create the `AnyModel` that a widget uses. Its listeners are removed when `owner` aborts. */
  createView(owner: AbortSignal): AnyModel {
    const off = (event?: string | null, listener?: Listener | null) => {
      this.listeners = this.listeners.filter(
        (entry) =>
          entry.owner !== owner ||
          entry.event !== (event ?? entry.event) ||
          entry.listener !== (listener ?? entry.listener),
      );
    };
    owner.addEventListener("abort", () => off());
    const view: Omit<AnyModel, "widget_manager"> = {
      get: (name) => this.state[name],
      set: (name, value) => {
        if (isDeepEqual(this.state[name], value)) return;
        this.unsavedChanges[name] = value;
        this.update({ [name]: value });
      },
      on: (events: string, listener: Listener) => {
        for (const event of events.split(" ")) this.listeners.push({ event, listener, owner });
      },
      off,
      send: (content) => this.transport.send(content),
      save_changes: () => {
        const changes = this.unsavedChanges;
        this.unsavedChanges = {};
        if (Object.keys(changes).length) this.transport.save(changes);
      },
    };
    return view as AnyModel;
  }

  private emit(event: string, ...args: unknown[]): void {
    const entries = this.listeners.filter((entry) => entry.event === event);
    for (const { listener } of entries) listener(...(args as never[]));
  }
}

/** Compare by value, as Jupyter's models do, so that updates between linked widgets converge. */
function isDeepEqual(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return false;
  if (ArrayBuffer.isView(a) && ArrayBuffer.isView(b)) {
    const left = new Uint8Array(a.buffer, a.byteOffset, a.byteLength);
    const right = new Uint8Array(b.buffer, b.byteOffset, b.byteLength);
    return left.length === right.length && left.every((byte, i) => byte === right[i]);
  }
  if (a instanceof ArrayBuffer || a.constructor !== b.constructor) return false;
  const entries = Object.entries(a);
  return (
    entries.length === Object.keys(b).length &&
    entries.every(([key, value]) => isDeepEqual(value, (b as WidgetState)[key]))
  );
}
