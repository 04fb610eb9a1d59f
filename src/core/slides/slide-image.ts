import { h, setChildren } from "../dom";
import { copyBuffer, type RpcClient } from "../rpc-client";
import type { PageLocation } from "./course-navigator";

export const DRAFT_RETRY_MS = 1000;

export interface SlideImage {
  image: DataView;
  mime: string;
  aspect: number;
  /** False for a draft, while the final image is being rendered. */
  final: boolean;
}

export interface ThumbnailRequests {
  thumbnail(material: string, page: number): SlideImage;
}

type ThumbnailClient = Pick<RpcClient<ThumbnailRequests>, "requestLater" | "invalidate">;

/** A logged page. `title` is null if no slide exists for it. */
export type Page = PageLocation & { title: string | null };

export function formatPageLabel({ page, title }: Page): string {
  return `Page ${page}${title ? `: ${title}` : ""}`;
}

/** Format a page's material, number and title. */
function formatFullLabel({ material, page, title }: Page): string {
  return `${material}, page ${page}${title ? `: ${title}` : ""}`;
}

const imageCache = new WeakMap<SlideImage, Promise<HTMLImageElement>>();

/** Decode an image once per response. In an `img`, an SVG cannot run scripts or fetch resources. */
export function decodeImageCached(response: SlideImage): Promise<HTMLImageElement> {
  let image = imageCache.get(response);
  if (!image) {
    image = decodeImage(response).then(markIfDark);
    imageCache.set(response, image);
  }
  return image;
}

export async function decodeImage(response: Pick<SlideImage, "image" | "mime">) {
  const src = URL.createObjectURL(new Blob([copyBuffer(response.image)], { type: response.mime }));
  const image = h("img", "", { src, alt: "", draggable: false });
  await image.decode().finally(() => URL.revokeObjectURL(src));
  return image;
}

/** Add a class if the image's median green value is low, since overlays then need other colors. */
function markIfDark(image: HTMLImageElement): HTMLImageElement {
  const context = new OffscreenCanvas(8, 8).getContext("2d", { willReadFrequently: true });
  context?.drawImage(image, 0, 0, 8, 8);
  const greenValues = context?.getImageData(0, 0, 8, 8).data.filter((_, i) => i % 4 === 1);
  image.classList.toggle("lector-dark", (greenValues?.sort()[32] ?? 255) < 110);
  return image;
}

/** Creates thumbnails whose images load when they become visible. */
export class ThumbnailLoader {
  private readonly pagesByContainer = new WeakMap<Element, Page>();
  private readonly visibleContainers = new Set<Element>();
  private readonly observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) this.visibleContainers.add(target);
      else this.visibleContainers.delete(target);
    }
    void this.loadVisible();
  });
  private isLoading = false;

  constructor(
    private readonly rpc: ThumbnailClient,
    signal: AbortSignal,
  ) {
    signal.addEventListener("abort", () => {
      this.observer.disconnect();
      this.visibleContainers.clear();
    });
  }

  /** Create a button with the slide's image, or a numbered placeholder, above `caption`. */
  createButton(slide: Page, caption: string, onclick: () => void): HTMLButtonElement {
    const container = h("span", "lector-thumbnail-picture");
    if (slide.title === null)
      container.append(h("span", "lector-thumbnail-placeholder", String(slide.page)));
    else {
      this.pagesByContainer.set(container, slide);
      this.observer.observe(container);
    }
    const title = formatFullLabel(slide);
    const label = h("span", "lector-note lector-clip", caption);
    return h("button", "lector-thumbnail", { title, ariaLabel: title, onclick }, container, label);
  }

  /** Create a thumbnail button with the `reason` that the slide is suggested. */
  createCard(slide: Page, caption: string, reason: string, onclick: () => void, hint = reason) {
    const button = this.createButton(slide, caption, onclick);
    button.classList.add("lector-card");
    button.ariaDescription = reason;
    button.append(h("span", "lector-note lector-reason", { title: hint }, reason));
    return button;
  }

  /** Load sequentially, so that a page change never queues behind many thumbnails. */
  private async loadVisible(): Promise<void> {
    if (this.isLoading) return;
    this.isLoading = true;
    for (const container of this.visibleContainers) {
      this.visibleContainers.delete(container);
      this.observer.unobserve(container);
      const page = this.pagesByContainer.get(container) as Page;
      // The slide viewer reports the error; the thumbnail stays blank.

      await this.loadThumbnail(container, page).catch(() => {});
    }
    this.isLoading = false;
  }

  private async loadThumbnail(container: Element, { material, page }: Page): Promise<void> {
    const response = await this.rpc.requestLater("thumbnail", material, page);
    container.replaceChildren(await decodeImage(response));
    if (response.final) return;
    this.rpc.invalidate("thumbnail", material, page);
    setTimeout(() => container.isConnected && this.observer.observe(container), 2 * DRAFT_RETRY_MS);
  }
}

export interface SlideDialogRequests extends ThumbnailRequests {
  picture(material: string, page: number): SlideImage;
}

type SlideDialogClient = Pick<RpcClient<SlideDialogRequests>, "request">;

/** Add a dialog to `root`, and return a function that shows a slide in it at a readable size. */
export function createSlideDialog(rpc: SlideDialogClient, root: HTMLElement) {
  const dialog = h("dialog", "lector-slide-dialog", {
    onclick: () => dialog.close(),
    onkeydown: (event) => event.stopPropagation(),
  });
  root.append(dialog);
  return async (slide: Page) => {
    const image = rpc.request("picture", slide.material, slide.page).then(decodeImageCached);
    const content = await image.catch((error: Error) => error.message);
    dialog.ariaLabel = formatFullLabel(slide);
    setChildren(dialog, content, h("div", "lector-note", `${dialog.ariaLabel} (Esc closes)`));
    dialog.showModal();
  };
}
