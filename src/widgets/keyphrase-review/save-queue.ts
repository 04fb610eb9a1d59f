import { formatCount } from "../../core/format";
import type { CourseNavigator } from "../../core/slides/course-navigator";
import type { Change, Client, SaveResponse } from "./types";

const SAVE_TIMEOUT_MS = 3000;

/** Sends changes to the kernel sequentially, and tracks those that are not saved yet. */
export class SaveQueue {
  pending: Change[] = [];
  /** The text for the status line. */
  status = "";
  /** Why changes are not saved; empty if there is no error. */
  errorMessage = "";
  private readonly listeners: (() => void)[] = [];

  constructor(
    private readonly rpc: Client,
    private readonly course: CourseNavigator,
  ) {}

  watch(listener: () => void): void {
    this.listeners.push(listener);
  }

  setStatus(status: string): void {
    this.status = status;
    for (const listener of this.listeners) listener();
  }

  /** Whether a save has timed out, in which case further changes could be lost. */
  get isStalled(): boolean {
    return this.pending.length > 0 && this.errorMessage !== "";
  }

  enqueue(change: Change): void {
    if (this.isStalled) return;
    this.pending.push(change);
    this.errorMessage = "";
    this.setStatus("Saving…");
    if (this.pending.length === 1) void this.drainQueue();
  }

  private async drainQueue(): Promise<void> {
    for (let change = this.pending[0]; change; change = this.pending[0]) {
      const token = Math.random().toString(36);
      const timer = setTimeout(() => {
        this.errorMessage =
          `${this.formatUnsavedCount()} yet: the kernel is busy or has stopped. ` +
          "If it has stopped, run this cell again to carry on from the last saved decision.";
        this.setStatus("Not saved");
      }, SAVE_TIMEOUT_MS);
      const result = await this.rpc.request("save", token, change).catch((error: Error) => error);
      clearTimeout(timer);
      this.rpc.invalidate("save", token, change);
      if (result instanceof Error) this.handleError(change, result);
      else this.handleSuccess(change, result);
    }
  }

  private handleSuccess(change: Change, { undone }: SaveResponse): void {
    this.pending.shift();
    this.errorMessage = "";
    this.course.goTo(this.course.slides[undone?.row ?? -1]);
    if (this.pending.length) this.setStatus("Saving…");
    else if (undone) this.setStatus(`Undone on ${undone.material}, page ${undone.page}`);
    else this.setStatus(change.action === "undo" ? "Nothing to undo" : "Saved");
  }

  /** Discard all pending changes, since later ones may depend on the one that failed. */
  private handleError(change: Change, error: Error): void {
    this.errorMessage = `${this.formatUnsavedCount()}. ${error.message}`;
    this.pending = [];
    this.course.goTo(this.course.slides[change.row]);
    this.setStatus("Not saved");
  }

  private formatUnsavedCount(): string {
    return `${formatCount(this.pending.length, "decision")} not saved`;
  }
}
