import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, showErrorMessage } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import type { Contents } from "@jupyterlab/services";
import type { ReadonlyPartialJSONObject } from "@lumino/coreutils";
import { getCommandTarget, LISTING_MENU_ITEM, TARGET_SCHEMA } from "./command-target";
import { icon } from "./icon";
import { createStarterNotebook } from "./notebook-template";
import { getDefaultKernelName } from "./sessions";

/** The contents of notebooks/ by file name, the tour first. Defined in scripts/bundle.mjs. */
declare const TUTORIALS: Record<string, string>;

const TUTORIAL_COMMAND = "lector:open-tour";
const NEW_NOTEBOOK_COMMAND = "lector:new-notebook";
const TUTORIAL_DIRECTORY = "lector-tour"; // the same as for `lector demo`
const TUTORIAL_NAMES = Object.keys(TUTORIALS);
const TOUR_NAME = TUTORIAL_NAMES[0];

export const notebookPlugin: JupyterFrontEndPlugin<void> = {
  id: "lector-widgets:plugin",
  description: "Offers Lector's tutorials, and a starter notebook for a course's folder.",
  autoStart: true,
  optional: [IDefaultFileBrowser, ILauncher, ICommandPalette],
  activate(
    app,
    browser: IDefaultFileBrowser | null,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
  ) {
    const getDirectory = (args: ReadonlyPartialJSONObject) =>
      getCommandTarget(app, browser, args)?.directory ?? "";
    const openNotebook = (pendingPath: Promise<string>) =>
      pendingPath
        .then((path) => app.commands.execute("docmanager:open", { path }))
        .catch((error: Error) => showErrorMessage("The notebook could not be written", error));

    const properties = { ...TARGET_SCHEMA.args.properties, name: { enum: TUTORIAL_NAMES } };
    app.commands.addCommand(TUTORIAL_COMMAND, {
      label({ name = TOUR_NAME, isPalette }) {
        if (name === TOUR_NAME) return "Lector tour";
        return `${isPalette ? "Lector tutorial: " : ""}${getTutorialTitle(String(name))}`;
      },
      caption: "Copy the tutorials here, keeping any that you have edited",
      icon,
      describedBy: { args: { type: "object", properties } },
      execute({ name = TOUR_NAME, ...args }) {
        const pendingCopy = copyTutorials(app, getDirectory(args));
        return openNotebook(pendingCopy.then((directory) => PathExt.join(directory, String(name))));
      },
    });
    app.commands.addCommand(NEW_NOTEBOOK_COMMAND, {
      label: "New Lector notebook",
      caption: "Start a notebook on the course in this folder",
      icon,
      describedBy: TARGET_SCHEMA,
      isVisible: (args) => Boolean(getCommandTarget(app, browser, args)),
      execute: (args) => openNotebook(writeStarterNotebook(app, getDirectory(args))),
    });

    const [category, command] = ["Lector", NEW_NOTEBOOK_COMMAND];
    app.contextMenu.addItem({ ...LISTING_MENU_ITEM, command, rank: 1.6 });
    launcher?.add({ command, category, rank: 10 });
    palette?.addItem({ command, category });
    TUTORIAL_NAMES.forEach((name, i) => {
      const item = { command: TUTORIAL_COMMAND, category, rank: 20 + i };
      if (name.includes("tour")) launcher?.add({ ...item, args: { name } });
      palette?.addItem({ ...item, args: { name, isPalette: true } });
    });
  },
};

/** Write the tutorials that do not exist yet, and return their directory. */
async function copyTutorials(app: JupyterFrontEnd, cwd: string): Promise<string> {
  const { contents } = app.serviceManager;
  let [directory, existingNames] = [cwd, await listFileNames(contents, cwd)];
  const hasTutorials = TUTORIAL_NAMES.some((name) => existingNames.has(name));
  if (PathExt.basename(cwd) !== TUTORIAL_DIRECTORY && !hasTutorials) {
    directory = PathExt.join(cwd, TUTORIAL_DIRECTORY);
    await contents.save(directory, { type: "directory" }); // no effect if it exists
    existingNames = await listFileNames(contents, directory);
  }
  const isMissing = (name: string) => !existingNames.has(name.toLowerCase());
  const missing = Object.entries(TUTORIALS).filter(([name]) => isMissing(name));
  await Promise.all(missing.map(([name, text]) => writeFile(contents, directory, name, text)));
  return directory;
}

/** Write a starter notebook under an unused name, and return its path. */
async function writeStarterNotebook(app: JupyterFrontEnd, directory: string): Promise<string> {
  const { contents, kernelspecs } = app.serviceManager;
  const existingNames = await listFileNames(contents, directory);
  let name = "lector.ipynb";
  for (let suffix = 2; existingNames.has(name); suffix++) name = `lector-${suffix}.ipynb`;
  const kernelName = await getDefaultKernelName(app.serviceManager);
  const display_name = kernelspecs.specs?.kernelspecs[kernelName]?.display_name ?? kernelName;
  const notebook = createStarterNotebook({ name: kernelName, display_name });
  return (await writeFile(contents, directory, name, notebook)).path;
}

/** Return the names in lower case, since many file systems are case-insensitive. */
async function listFileNames(contents: Contents.IManager, directory: string): Promise<Set<string>> {
  const files: Contents.IModel[] = (await contents.get(directory)).content;
  return new Set(files.map(({ name }) => name.toLowerCase()));
}

function writeFile(contents: Contents.IManager, directory: string, name: string, content: string) {
  return contents.save(PathExt.join(directory, name), { type: "file", format: "text", content });
}

function getTutorialTitle(name: string): string {
  const { cells } = JSON.parse(TUTORIALS[name] ?? "{}") as { cells?: { source: string[] }[] };
  return /^# (.+)/.exec([cells?.[0]?.source ?? []].flat().join(""))?.[1] ?? name;
}
