import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import type { ReadonlyPartialJSONObject } from "@lumino/coreutils";

/** The arguments that set a command's target. The default is the file browser's directory. */
export const TARGET_SCHEMA = {
  args: {
    type: "object",
    properties: {
      path: { type: "string", description: "A course directory or a deck, from the server's root" },
      cwd: { type: "string", description: "The launcher's directory" },
      clicked: { type: "boolean", description: "Act on what was right-clicked" },
    },
  },
};
export const LISTING_MENU_ITEM = { selector: ".jp-DirListing-content", args: { clicked: true } };
// Unsupported formats are included, since their error message explains how to convert them.
const DECK_PATTERN =
  /\.(pdf|ppt[xm]?|ppsx?|odp|key|[qr]?md|markdown|ipynb|docx|epub|html?|vtt|srt)$/i;

export interface CommandTarget {
  path: string;
  /** `path` itself, or the directory that contains the deck. */
  directory: string;
}

/** Return the directory or deck that a command targets, or undefined for any other file. */
export function getCommandTarget(
  app: JupyterFrontEnd,
  browser: IDefaultFileBrowser | null,
  { path, cwd, clicked }: ReadonlyPartialJSONObject,
): CommandTarget | undefined {
  const currentDirectory = browser?.model.path ?? "";
  const clickedItem =
    clicked && app.contextMenuHitTest((node) => node.matches(".jp-DirListing-item"));
  const [item] = clickedItem && browser ? browser.selectedItems() : [];
  if (item && item.type !== "directory") {
    if (!DECK_PATTERN.test(item.name)) return undefined;
    return { path: item.path, directory: currentDirectory };
  }
  const directory = String(item?.path ?? path ?? cwd ?? currentDirectory);
  return { path: directory, directory };
}
