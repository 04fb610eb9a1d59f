import { URLExt } from "@jupyterlab/coreutils";
import {
  CommsOverSubshells,
  KernelAPI,
  ServerConnection,
  type ServiceManager,
  type Session,
} from "@jupyterlab/services";
import { UUID } from "@lumino/coreutils";

const SESSION_TYPE = "lector";
const MAX_SHUTDOWN_ATTEMPTS = 10;

/** Prefer the kernel that `pip install` provides, which shares the extension's environment. */
export async function getDefaultKernelName({ kernelspecs }: ServiceManager.IManager) {
  await kernelspecs.ready;
  const { specs } = kernelspecs;
  return !specs || "python3" in specs.kernelspecs ? "python3" : specs.default;
}

/** Start a kernel in the server's root directory, until `signal` aborts or the page unloads. */
export async function startSession(
  services: ServiceManager.IManager,
  kernelName: string,
  name: string,
  signal: AbortSignal,
): Promise<Session.ISessionConnection> {
  const path = `${SESSION_TYPE}-${UUID.uuid4()}`;
  const session = await services.sessions.startNew(
    { path, name, type: SESSION_TYPE, kernel: { name: kernelName } },
    { kernelConnectionOptions: { commsOverSubshells: CommsOverSubshells.Disabled } },
  );
  const onAbort = () => void shutDownSession(session);
  if (signal.aborted) onAbort();
  signal.throwIfAborted();
  signal.addEventListener("abort", onAbort);

  // Without `keepalive`, the browser cancels the request when the page unloads.
  const settings = services.serverSettings;
  const url = URLExt.join(settings.baseUrl, "api/sessions", session.id);
  const request = { method: "DELETE", keepalive: true };
  const onPageHide = () => void ServerConnection.makeRequest(url, request, settings);
  window.addEventListener("pagehide", onPageHide, { signal });
  return session;
}

/** Retry, since the server cannot shut down a kernel while restarting it after a crash. */
async function shutDownSession(session: Session.ISessionConnection): Promise<void> {
  for (let attempt = 0; attempt < MAX_SHUTDOWN_ATTEMPTS && !session.isDisposed; attempt++) {
    await session.shutdown().catch(() => new Promise((resolve) => setTimeout(resolve, 1000)));
  }
  session.dispose();
}

/** Shut down the kernels of tabs whose browser crashed or lost its connection. */
export async function shutDownOrphans(services: ServiceManager.IManager): Promise<void> {
  await services.sessions.ready;
  const sessions = [...services.sessions.running()].filter(({ type }) => type === SESSION_TYPE);
  if (!sessions.length) return;
  const kernels = await KernelAPI.listRunning(services.serverSettings);
  // A starting kernel may belong to a tab in another window that has not connected yet.
  const unused = kernels.filter(
    (model) => !model.connections && model.execution_state !== "starting",
  );
  const orphans = sessions.filter(({ kernel }) => unused.some(({ id }) => id === kernel?.id));
  await Promise.allSettled(orphans.map(({ id }) => services.sessions.shutdown(id)));
}
