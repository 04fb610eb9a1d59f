import type { Kernel, KernelMessage } from "@jupyterlab/services";
import type { JSONObject } from "@lumino/coreutils";
import { type BufferPath, restoreBuffers, toDataView } from "../core/host/buffers";
import { HostModel, type WidgetState } from "../core/host/model";
import { copyBuffer } from "../core/rpc-client";

interface CommData {
  method?: string;
  state: WidgetState;
  buffer_paths?: BufferPath[];
  content?: unknown;
}

/** The models of a kernel's widgets, synchronized by Jupyter's widget protocol. */
export class CommRegistry {
  private readonly models = new Map<string, HostModel>();

  /** `onChange` is called whenever the kernel updates or closes a widget. */
  constructor(kernel: Kernel.IKernelConnection, onChange: () => void) {
    kernel.registerCommTarget("jupyter.widget", (comm, openMessage) => {
      /** For each trait, the id of the last change that the kernel has not yet processed. */
      const pendingIds = new Map<string, string>();
      const model = new HostModel(readState(openMessage), {
        send: (content) => void comm.send({ method: "custom", content } as JSONObject),
        save(changes) {
          if (comm.isDisposed) return;
          const { buffers, ...data } = extractBuffers(changes);
          const future = comm.send({ method: "update", ...data } as JSONObject, {}, buffers);
          const id = future.msg.header.msg_id;
          for (const name of Object.keys(changes)) pendingIds.set(name, id);
          const clearPending = () => {
            for (const [name, lastId] of pendingIds) if (lastId === id) pendingIds.delete(name);
          };
          future.done.then(clearPending, clearPending);
        },
      });
      this.models.set(comm.commId, model);
      comm.onMsg = (message) => {
        const { method, content } = message.content.data as unknown as CommData;
        if (method === "custom") model.receive(content, (message.buffers ?? []).map(toDataView));
        if (method !== "update") return; // with a single client, an echo has no new state
        // Skip an update that a pending change to the same trait will overwrite in the kernel.
        const parentId = (message.parent_header as KernelMessage.IHeader).msg_id;
        const entries = Object.entries(readState(message));
        const isCurrent = (name: string) => (pendingIds.get(name) ?? parentId) === parentId;
        model.update(Object.fromEntries(entries.filter(([name]) => isCurrent(name))));
        onChange();
      };
      comm.onClose = () => {
        this.models.delete(comm.commId);
        onChange();
      };
    });
  }

  hasModel(id: string): boolean {
    return this.models.has(id);
  }

  getModel(id: string): HostModel {
    const model = this.models.get(id);
    if (!model) throw new Error("The kernel has closed this view.");
    return model;
  }
}

function readState(message: KernelMessage.ICommOpenMsg | KernelMessage.ICommMsgMsg): WidgetState {
  const { state, buffer_paths = [] } = message.content.data as unknown as CommData;
  return restoreBuffers(state, buffer_paths, message.buffers ?? []);
}

/** Remove the binary values from `changes`, since the protocol sends them separately. */
function extractBuffers(changes: WidgetState) {
  const buffers: ArrayBuffer[] = [];
  const paths: BufferPath[] = [];
  const replaceBuffers = (value: unknown, path: BufferPath): unknown => {
    if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
      buffers.push(copyBuffer(toDataView(value)));
      paths.push(path);
      return null;
    }
    if (Array.isArray(value)) return value.map((item, i) => replaceBuffers(item, [...path, i]));
    if (!value || typeof value !== "object") return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, replaceBuffers(item, [...path, key])]),
    );
  };
  return { state: replaceBuffers(changes, []), buffer_paths: paths, buffers };
}

export interface Progress {
  label: string;
  /** From 0 to 1. */
  fraction: number;
}

/** Read a tqdm notebook widget: a box that contains a label, a progress bar and a count. */
export function readProgress(comms: CommRegistry, boxId: string): Progress | undefined {
  if (!comms.hasModel(boxId)) return undefined;
  const children = (comms.getModel(boxId).get("children") ?? []) as string[];
  const [labelId, barId] = children.map((child) => child.replace("IPY_MODEL_", ""));
  if (!labelId || !barId || !comms.hasModel(labelId) || !comms.hasModel(barId)) return undefined;
  const markup = String(comms.getModel(labelId).get("value"));
  const text = new DOMParser().parseFromString(markup, "text/html").body.textContent ?? "";
  const fraction =
    Number(comms.getModel(barId).get("value")) / Number(comms.getModel(barId).get("max"));
  const label = text.replace(/:\s*(\d+%)?\s*$/, "").replace(/\s/g, " ");
  return { label, fraction: fraction || 0 };
}
