import type { AnyModel } from "@anywidget/types";

/** A widget's requests: each name maps to a function type from arguments to response. */
type RequestMap<R> = { [K in keyof R]: (...args: never[]) => object };
type ResponseOf<F extends (...args: never[]) => object> = Promise<ReturnType<F>>;
/** The response to a request that is sent only for its side effect. */
export type EmptyResponse = Record<string, never>;

/** A response on the wire: its JSON fields, and the names of the fields in binary buffers. */
interface ResponseMessage {
  request: string;
  fields: object;
  binary: string[];
  error?: string;
}

type ResponseHandler = (message: ResponseMessage, buffers: DataView[]) => void;

export interface RpcTraits {
  /** Responses sent with the widget's state, so that it renders while the kernel is busy. */
  _preloaded: (ResponseMessage & { buffers: DataView[] })[];
}

const MAX_IN_FLIGHT = 2;
const MAX_CACHED_RESPONSES = 400;
const KERNEL_STOPPED_MESSAGE =
  "The kernel has stopped or restarted. Open the course, or run the notebook, again.";

/** Sends the requests in `R` to Python, with an LRU cache. The latest urgent request goes first. */
export class RpcClient<R extends RequestMap<R>> {
  private readonly cache = new Map<string, Promise<object>>();
  private readonly pendingHandlers = new Map<string, ResponseHandler>();
  private readonly inFlight = new Set<string>();
  private queue: string[] = [];

  constructor(
    private readonly model: Pick<AnyModel<RpcTraits>, "get" | "on" | "off" | "send">,
    signal: AbortSignal,
  ) {
    const onMessage = this.handleResponse.bind(this);
    // Jupyter emits this event when the kernel restarts, after which no response can arrive.
    const rejectInFlight = () => {
      for (const request of [...this.inFlight]) this.rejectRequest(request);
    };
    model.on("msg:custom", onMessage);
    model.on("comm_live_update", rejectInFlight);
    signal.addEventListener("abort", () => {
      model.off("msg:custom", onMessage);
      model.off("comm_live_update", rejectInFlight);
    });
    for (const message of model.get("_preloaded")) {
      this.cache.set(message.request, Promise.resolve(decodeResponse(message, message.buffers)));
    }
  }

  /** Send an urgent request: one that the user is waiting for. */
  request<K extends keyof R>(name: K, ...args: Parameters<R[K]>): ResponseOf<R[K]> {
    return this.getResponse(JSON.stringify([name, ...args]), true) as ResponseOf<R[K]>;
  }

  /** Send a request after all urgent ones. */
  requestLater<K extends keyof R>(name: K, ...args: Parameters<R[K]>): ResponseOf<R[K]> {
    return this.getResponse(JSON.stringify([name, ...args]), false) as ResponseOf<R[K]>;
  }

  /** Remove a response from the cache, unless it is pending. */
  invalidate<K extends keyof R>(name: K, ...args: Parameters<R[K]>): void {
    const request = JSON.stringify([name, ...args]);
    if (!this.pendingHandlers.has(request)) this.cache.delete(request);
  }

  private getResponse(request: string, isUrgent: boolean): Promise<object> {
    const response = this.cache.get(request) ?? this.enqueue(request);
    this.cache.delete(request); // reinserted, so that the first key is the least recently used
    this.cache.set(request, response);
    for (const oldestKey of this.cache.keys()) {
      if (this.cache.size <= MAX_CACHED_RESPONSES || this.pendingHandlers.has(oldestKey)) break;
      this.cache.delete(oldestKey);
    }
    if (isUrgent && this.queue.includes(request)) {
      this.queue = [request, ...this.queue.filter((other) => other !== request)];
    }
    this.sendQueued();
    return response;
  }

  private enqueue(request: string): Promise<object> {
    this.queue.push(request);
    return new Promise((resolve, reject) => {
      this.pendingHandlers.set(request, (message, buffers) => {
        if (message.error === undefined) return resolve(decodeResponse(message, buffers));
        this.cache.delete(request);
        reject(new Error(message.error));
      });
    });
  }

  private handleResponse(message: ResponseMessage, buffers: DataView[]): void {
    this.pendingHandlers.get(message.request)?.(message, buffers);
    this.pendingHandlers.delete(message.request);
    this.inFlight.delete(message.request);
    this.queue = this.queue.filter((request) => request !== message.request);
    this.sendQueued();
  }

  private sendQueued(): void {
    for (const request of this.queue.splice(0, MAX_IN_FLIGHT - this.inFlight.size)) {
      this.inFlight.add(request);
      try {
        this.model.send({ request });
      } catch {
        this.rejectRequest(request);
      }
    }
  }

  private rejectRequest(request: string): void {
    this.handleResponse({ request, fields: {}, binary: [], error: KERNEL_STOPPED_MESSAGE }, []);
  }
}

function decodeResponse(message: ResponseMessage, buffers: DataView[]): object {
  const binaryEntries = message.binary.map((name, i) => [name, buffers[i]]);
  return { ...message.fields, ...Object.fromEntries(binaryEntries) };
}

/** Copy a view's bytes, since typed arrays need an alignment that messages do not guarantee. */
export function copyBuffer(view: DataView): ArrayBuffer {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice().buffer;
}
