import { KernelMessage, type Session } from "@jupyterlab/services";
import { mountWidget } from "../core/host/mount";
import { RpcClient } from "../core/rpc-client";
import type { DashboardRequests } from "../widgets/dashboard/types";
import { CommRegistry, readProgress } from "./comms";
import type { TabContent } from "./tab-content";

/** A path relative to the server's root directory, or the language of a demo course. */
export type CourseTarget = { path: string } | { demo: string };

/** A message from lector_widgets/widgets/lab_entry_point.py. */
interface TabMessage {
  stage?: string;
  note?: string;
  error?: string;
  model?: string;
}

const TAB_MIME_TYPE = "application/vnd.lector.tab+json";
const WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json";
// The target is sent as metadata, so only this fixed code runs. The working directory is removed
// from `sys.path`, so that a student's `random.py` or `torch.py` cannot shadow a library.
const ENTRY_POINT_CODE = `
import sys
sys.path[:] = filter(None, sys.path)
from lector_widgets.widgets.lab_entry_point import open_tab
open_tab()
`;
const STOPPED_MESSAGE =
  "The kernel has stopped. It may have run out of memory, or been shut down or restarted.";
const DISCONNECTED_MESSAGE = "The connection to Jupyter was lost. Check that it is still running.";

/** An error with a `message` for the user and optional `details`, such as a traceback. */
export class TabError extends Error {
  constructor(
    message: string,
    readonly details = "",
  ) {
    super(message);
  }
}

/** The kernel cannot run Lector. Another kernel may be able to. */
export class KernelError extends TabError {}

/**
 * Open `target` in the session's kernel and render its dashboard. Later errors go to `onError`.
 * Returns a function that makes the dashboard reread its files if they have changed.
 */
export async function openCourse(
  session: Session.ISessionConnection,
  target: CourseTarget,
  tabContent: TabContent,
  signal: AbortSignal,
  onError: (error: Error) => void,
): Promise<() => void> {
  const { kernel } = session;
  if (!kernel) throw new TabError(STOPPED_MESSAGE);
  session.disposed.connect(() => onError(new TabError(STOPPED_MESSAGE)));
  session.statusChanged.connect((_, status) => {
    if (["restarting", "autorestarting", "dead"].includes(status))
      onError(new TabError(STOPPED_MESSAGE));
  });
  session.connectionStatusChanged.connect((_, status) => {
    if (status === "disconnected") onError(new TabError(DISCONNECTED_MESSAGE));
  });

  let barIds: string[] = [];
  const updateProgress = () => {
    barIds = barIds.filter((id) => comms.hasModel(id));
    if (!signal.aborted)
      tabContent.setProgress(barIds.map((id) => readProgress(comms, id)).findLast(Boolean));
  };
  const comms = new CommRegistry(kernel, updateProgress);
  const result: TabMessage = {};
  kernel.iopubMessage.connect((_, message) => {
    if (signal.aborted || !KernelMessage.isDisplayDataMsg(message)) return;
    const { [TAB_MIME_TYPE]: update = {}, [WIDGET_MIME_TYPE]: bar } = message.content.data as {
      [TAB_MIME_TYPE]?: TabMessage;
      [WIDGET_MIME_TYPE]?: { model_id: string };
    };
    Object.assign(result, update);
    if (update.stage) tabContent.setStage(update.stage);
    if (update.note) tabContent.addNote(update.note);
    if (bar) barIds.push(bar.model_id);
    updateProgress();
  });

  const spec = await kernel.spec;
  const kernelName = spec?.display_name ?? kernel.name;
  if (spec && spec.language !== "python") {
    throw new KernelError(`Lector needs a Python kernel, and “${kernelName}” is not one.`);
  }
  await kernel.info;
  signal.throwIfAborted();
  tabContent.setStage("Loading Lector");
  const request = { code: ENTRY_POINT_CODE, store_history: false, allow_stdin: false };
  const { content } = await kernel
    .requestExecute(request, true, { lector: target })
    .done.catch(() => {
      throw new TabError(STOPPED_MESSAGE);
    });
  if (content.status === "error") throw toTabError(content, kernelName);
  if (!result.model) throw new TabError(result.error ?? STOPPED_MESSAGE);
  signal.throwIfAborted();
  const el = tabContent.createDashboardContainer();
  await mountWidget({ id: result.model, el, findModel: (id) => comms.getModel(id), signal });
  const dashboard = comms.getModel(result.model).createView(signal);
  return () => {
    const rpc = new RpcClient<DashboardRequests>(dashboard, signal);
    rpc.request("refresh").catch((error: Error) => tabContent.addNote(error.message));
  };
}

function toTabError(error: KernelMessage.IReplyErrorContent, kernelName: string): TabError {
  const { ename, evalue, traceback } = error;
  if (ename === "KeyboardInterrupt") return new TabError("The kernel was interrupted.");
  if (ename === "ModuleNotFoundError" && evalue.includes("'lector_widgets")) {
    const problem = evalue.includes("'lector_widgets'") ? "not installed" : "out of date";
    return new KernelError(
      `Lector is ${problem} in the kernel “${kernelName}”. Install it in that kernel's ` +
        "environment, or start JupyterLab from the environment that has it.",
    );
  }
  // biome-ignore lint/suspicious/noControlCharactersInRegex: tracebacks contain ANSI color codes
  const details = traceback.join("\n").replace(/\x1b\[[\d;]*m/g, "");
  const advice = "Run “lector doctor” in a terminal to check the installation.";
  return new TabError(`An unexpected error occurred. ${advice}`, details);
}
