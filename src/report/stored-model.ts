import { HostModel, type WidgetState } from "../core/host/model";

const NOT_STORED_MESSAGE = "This needs a live notebook. A saved report cannot compute it.";
const FAILED_MESSAGE = "This could not be computed when the report was saved.";
const DAMAGED_MESSAGE = "This part of the report is damaged. Ask for another copy.";

const parts = document.querySelectorAll('script[type="text/plain"]');

/** JSON fields, and binary fields by name. */
export interface StoredRecord {
  fields: WidgetState;
  binary: Record<string, DataView>;
}

/** Read a response or a widget's traits. The default is the last part, the report's index. */
export async function readRecord(index = parts.length - 1): Promise<StoredRecord> {
  const stored: { fields: WidgetState; binary: Record<string, number> } =
    await inflatePart(index).json();
  const binary: StoredRecord["binary"] = {};
  for (const [name, partIndex] of Object.entries(stored.binary)) {
    binary[name] = new DataView(await inflatePart(partIndex).arrayBuffer());
  }
  return { fields: stored.fields, binary };
}

function inflatePart(index: number): Response {
  const text = atob(parts[index]?.textContent ?? "");
  const compressed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) compressed[i] = text.charCodeAt(i);
  const stream = new Response(compressed).body;
  return new Response(stream?.pipeThrough(new DecompressionStream("deflate")));
}

/** The part indices of a widget's traits and responses. A request that failed has null. */
export interface WidgetEntry {
  state: number;
  answers: [request: unknown[], part: number | null][];
}

/** Create a model that responds to requests from the file, in place of a kernel. */
export async function loadStoredModel(entry: WidgetEntry): Promise<HostModel> {
  const partIndices = new Map(entry.answers.map(([key, part]) => [JSON.stringify(key), part]));
  const respond = async (request: string) => {
    const part = partIndices.get(request);
    const reject = (error: string) => model.receive({ request, error }, []);
    if (typeof part !== "number")
      return reject(part === null ? FAILED_MESSAGE : NOT_STORED_MESSAGE);
    const record = await readRecord(part).catch(() => null);
    if (!record) return reject(DAMAGED_MESSAGE);
    const { fields, binary } = record;
    model.receive({ request, fields, binary: Object.keys(binary) }, Object.values(binary));
  };
  const { fields, binary } = await readRecord(entry.state);
  // Respond asynchronously, so that the client's `send` call returns first.
  const send = ({ request }: { request: string }) => queueMicrotask(() => respond(request));
  const model = new HostModel({ ...fields, ...binary }, { send, save() {} });
  return model;
}
