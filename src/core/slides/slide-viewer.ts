import { WAITING_MESSAGE } from "../async-view";
import { h, setChildren } from "../dom";
import { toPercent } from "../format";
import { LatestRequest, SLOW_RESPONSE_MS } from "../latest-request";
import type { RpcClient } from "../rpc-client";
import type { Box, CourseNavigator, Slide } from "./course-navigator";
import { DRAFT_RETRY_MS, decodeImageCached, type SlideImage } from "./slide-image";

const PREFETCH_OFFSETS = [1, -1, 2, 3];

/** The client of a widget whose `slide` response `V` holds the image and widget-specific data. */
type SlideClient<V extends SlideImage> = Pick<
  RpcClient<{ slide(material: string, page: number): V }>,
  "request" | "requestLater" | "invalidate"
>;

/** Shows the current slide under overlay `layers`, and prefetches its neighbors. */
export class SlideViewer<V extends SlideImage> {
  readonly element: HTMLElement;
  private readonly slideElement = h("div", "lector-sheet");
  private readonly message = h("div", "lector-message", { role: "status", hidden: true });
  private readonly latest = new LatestRequest();

  constructor(
    private readonly course: CourseNavigator,
    private readonly rpc: SlideClient<V>,
    private readonly layers: HTMLElement[],
    private readonly onShown: (response: V, slide: Slide) => void,
    private readonly onError: () => void,
  ) {
    this.element = h("div", "lector-slide-viewer", this.slideElement, this.message);
  }

  /** Show the current slide, unless a later call supersedes this one. */
  async showCurrentSlide(): Promise<void> {
    const isLatest = this.latest.start();
    const slide = this.course.currentSlide;
    const { material, page } = slide;
    const setMessage = (text: string) => {
      if (!isLatest()) return;
      setChildren(this.message, text);
      this.message.hidden = !text;
    };
    const timer = setTimeout(() => setMessage(WAITING_MESSAGE), SLOW_RESPONSE_MS);
    try {
      const response = await this.rpc.request("slide", material, page);
      const image = await decodeImageCached(response);
      if (!isLatest()) return;
      image.alt = slide.title || `Page ${page}`;
      this.slideElement.style.setProperty("--aspect", String(response.aspect));
      Object.assign(this.slideElement.dataset, { material, page, final: response.final });
      setChildren(this.slideElement, image, ...this.layers);
      this.onShown(response, slide);
      setMessage(response.final ? "" : "A sketch, until LibreOffice has drawn the slide");
      if (response.final) this.prefetchNeighbors(slide);
      else this.scheduleRetry(slide, isLatest);
    } catch (error) {
      if (!isLatest()) return;
      // The previous image must not remain under the new page number.
      setChildren(this.slideElement);
      Object.assign(this.slideElement.dataset, { material, page });
      this.onError();
      setMessage((error as Error).message);
    } finally {
      clearTimeout(timer);
    }
  }

  private prefetchNeighbors({ row }: Slide): void {
    for (const slide of PREFETCH_OFFSETS.map((offset) => this.course.slides[row + offset])) {
      if (!slide) continue;
      const response = this.rpc.requestLater("slide", slide.material, slide.page);
      response.then(decodeImageCached).catch(() => {}); // reported when the page is shown
    }
  }

  private scheduleRetry({ material, page }: Slide, isLatest: () => boolean): void {
    this.rpc.invalidate("slide", material, page);
    const retry = () => isLatest() && this.element.isConnected && this.showCurrentSlide();
    setTimeout(retry, DRAFT_RETRY_MS);
  }
}

/** Create a rectangle over part of a slide. */
export function createBoxMark([left, top, right, bottom]: Box, className: string): HTMLElement {
  const position = { left: toPercent(left), top: toPercent(top) };
  const style = { ...position, width: toPercent(right - left), height: toPercent(bottom - top) };
  return h("span", `lector-mark ${className}`, { style });
}
