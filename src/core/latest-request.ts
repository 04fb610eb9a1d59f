/** The delay after which a pending request is reported to the user. */
export const SLOW_RESPONSE_MS = 400;

/** Discards stale responses: each request supersedes all earlier ones. */
export class LatestRequest {
  private requestId = 0;

  /** Start a request, and return a predicate that is true until the request is superseded. */
  start(): () => boolean {
    const requestId = ++this.requestId;
    return () => requestId === this.requestId;
  }

  /** Supersede the pending request, if any. */
  cancel(): void {
    this.requestId++;
  }

  /**
   * Start a request and pass its response or error to `onResult`. `onSlow` is called if it is still
   * pending after `SLOW_RESPONSE_MS`. Neither is called once the request is superseded.
   */
  async run<T>(response: Promise<T>, onResult: (result: T | Error) => void, onSlow?: () => void) {
    const isLatest = this.start();
    const timer = setTimeout(() => isLatest() && onSlow?.(), SLOW_RESPONSE_MS);
    const result = await response.catch((error: Error) => error);
    clearTimeout(timer);
    if (isLatest()) onResult(result);
  }
}
