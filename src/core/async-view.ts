import { h, setChildren } from "./dom";
import { LatestRequest } from "./latest-request";

export const WAITING_MESSAGE = "Waiting for the kernel…";

/** Shows either `content` or a message: a loading state, an error or an empty state. */
export class AsyncView {
  readonly element: HTMLElement;
  private readonly message = h("div", "lector-empty", { role: "status" }, "Loading…");
  private readonly latest = new LatestRequest();

  constructor(private readonly content: HTMLElement) {
    content.hidden = true;
    this.element = h("div", "", content, this.message);
  }

  /** Show `text` instead of the content. An empty `text` shows the content. */
  setMessage(text: string): void {
    setChildren(this.message, text);
    this.message.hidden = !text;
    this.content.hidden = Boolean(text);
  }

  /** Pass the response to `render`, or show its error, unless a later call supersedes it. */
  load<T>(response: Promise<T>, render: (response: T) => void): Promise<void> {
    const onResult = (result: T | Error) => {
      this.setMessage(result instanceof Error ? result.message : "");
      if (!(result instanceof Error)) render(result);
    };
    return this.latest.run(response, onResult, () => this.setMessage(WAITING_MESSAGE));
  }
}
