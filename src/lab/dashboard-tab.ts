import { DOMUtils } from "@jupyterlab/apputils";
import type { ServiceManager } from "@jupyterlab/services";
import { Widget } from "@lumino/widgets";
import { icon } from "./icon";
import { type CourseTarget, KernelError, openCourse, TabError } from "./open-course";
import { getDefaultKernelName, startSession } from "./sessions";
import { TabContent } from "./tab-content";

/** A main-area tab with one course's dashboard. Its kernel is shut down when it is disposed. */
export class DashboardTab extends Widget {
  private readonly content: TabContent;
  private controller?: AbortController;
  private kernelName?: string;
  private refreshDashboard?: () => void;

  constructor(
    readonly target: CourseTarget,
    name: string,
    private readonly services: ServiceManager.IManager,
  ) {
    super();
    this.id = DOMUtils.createDomID();
    this.addClass("lector-app");
    this.addClass("mathjax_ignore");
    this.node.tabIndex = -1;
    const caption = "path" in target ? `Lector: /${target.path}` : "Its students are simulated";
    Object.assign(this.title, { label: name, caption, icon, closable: true });
    this.content = new TabContent(this.node, name);
  }

  /** Read the files and render the dashboard, on a new kernel. */
  async load(): Promise<void> {
    this.controller?.abort();
    this.refreshDashboard = undefined;
    const controller = new AbortController();
    const { signal } = controller;
    this.controller = controller;
    const onError = (error: Error) => {
      if (signal.aborted) return;
      controller.abort();
      this.showError(error);
    };
    if (this.node.contains(document.activeElement)) this.node.focus(); // `reset` removes the button
    this.content.reset();
    try {
      this.kernelName ??= await getDefaultKernelName(this.services);
      const name = `Lector: ${this.title.label}`;
      const pendingSession = startSession(this.services, this.kernelName, name, signal);
      const session = await pendingSession.catch((error: Error) => {
        throw new KernelError("Jupyter could not start a kernel.", error.message);
      });
      this.refreshDashboard = await openCourse(session, this.target, this.content, signal, onError);
    } catch (error) {
      onError(error as Error);
    }
  }

  /** Reload after an error; otherwise reread the files if they have changed. */
  refresh(): void {
    if (this.controller?.signal.aborted) void this.load();
    else this.refreshDashboard?.();
  }

  override dispose(): void {
    this.controller?.abort();
    super.dispose();
  }

  // A tab that is restored in the background starts no kernel until it becomes visible.
  protected override onResize(): void {
    if (!this.controller && this.isVisible) void this.load();
  }

  protected override onActivateRequest(): void {
    if (!this.node.contains(document.activeElement)) this.node.focus();
    if (!this.controller) void this.load();
  }

  protected override onCloseRequest(): void {
    this.dispose();
  }

  private showError(error: Error): void {
    const { message, details } =
      error instanceof TabError
        ? error
        : new TabError("The dashboard could not be drawn.", error.stack ?? error.message);
    const createRetryAction = (kernelName?: string) => () => {
      this.kernelName = kernelName;
      void this.load();
    };
    const actions: [string, () => void][] = [["Try again", createRetryAction(this.kernelName)]];
    if (error instanceof KernelError) {
      for (const spec of Object.values(this.services.kernelspecs.specs?.kernelspecs ?? {})) {
        if (spec?.language !== "python" || spec.name === this.kernelName) continue;
        actions.push([`Use ${spec.display_name}`, createRetryAction(spec.name)]);
      }
    }
    this.content.showError(message, details, actions);
  }
}
