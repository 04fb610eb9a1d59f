import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, WidgetTracker } from "@jupyterlab/apputils";
import { PageConfig, PathExt } from "@jupyterlab/coreutils";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { getCommandTarget, LISTING_MENU_ITEM, TARGET_SCHEMA } from "./command-target";
import { DashboardTab } from "./dashboard-tab";
import { icon } from "./icon";
import type { CourseTarget } from "./open-course";
import { shutDownOrphans } from "./sessions";

const OPEN_COMMAND = "lector:open";
const DEMO_COMMAND = "lector:open-demo";
const RESTORE_COMMAND = "lector:restore";
const RELOAD_COMMAND = "lector:reload";
const OPENED_PATH_KEY = "lector:opened";
const CATEGORY_RANK = 10; // below the launcher's notebooks
const DEMO_LABELS: Record<string, string> = { en: "Lector demo", ja: "Lector デモ" };
const DEMO_LANGUAGES = Object.keys(DEMO_LABELS);

export const dashboardPlugin: JupyterFrontEndPlugin<void> = {
  id: "lector-widgets:dashboard",
  description: "Opens a deck, a course's folder or a demo as a dashboard on its own kernel.",
  autoStart: true,
  optional: [ILabShell, IDefaultFileBrowser, ILayoutRestorer, ILauncher, ICommandPalette],
  activate(
    app,
    shell: ILabShell | null,
    browser: IDefaultFileBrowser | null,
    restorer: ILayoutRestorer | null,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
  ) {
    if (!shell) return; // Notebook 7 has no tabs
    const { commands, serviceManager: services } = app;
    const tabs = new WidgetTracker<DashboardTab>({ namespace: "lector" });

    const openTab = (target: CourseTarget, activate: boolean): DashboardTab => {
      const existingTab = tabs.find((tab) => getTabKey(tab.target) === getTabKey(target));
      const tab = existingTab ?? new DashboardTab(target, getTabLabel(target), services);
      if (!existingTab) {
        void tabs.add(tab);
        shell.add(tab, "main", { activate, type: "Lector" });
      }
      if (activate) {
        existingTab?.refresh();
        shell.activateById(tab.id);
      }
      return tab;
    };
    const openPath = (path: string) => {
      const localPath = services.contents.localPath(path);
      return openTab({ path: PathExt.join(".", localPath).replace(/^\.$|\/$/, "") }, true);
    };

    commands.addCommand(OPEN_COMMAND, {
      label: ({ clicked }) => (clicked ? "Open in Lector" : "Open this folder in Lector"),
      caption: "See the slides, the reading and the students in one dashboard",
      icon,
      describedBy: TARGET_SCHEMA,
      isVisible: (args) => Boolean(getCommandTarget(app, browser, args)),
      execute(args) {
        const target = getCommandTarget(app, browser, args);
        return target && openPath(target.path);
      },
    });
    commands.addCommand(DEMO_COMMAND, {
      label: ({ demo = "en" }) => DEMO_LABELS[String(demo)] ?? "",
      caption: "Explore a course with simulated students",
      icon,
      describedBy: { args: { type: "object", properties: { demo: { enum: DEMO_LANGUAGES } } } },
      execute: ({ demo = "en" }) => openTab({ demo: String(demo) }, true),
    });
    commands.addCommand(RESTORE_COMMAND, {
      describedBy: { args: { type: "object" } },
      execute: (target) => openTab(target as CourseTarget, false),
    });
    commands.addCommand(RELOAD_COMMAND, {
      label: "Reload Lector dashboard",
      caption: "Read the files again, on a new kernel",
      describedBy: { args: { type: "object" } },
      isEnabled: () => shell.currentWidget instanceof DashboardTab,
      execute: () => void tabs.currentWidget?.load(),
    });

    const { contextMenu } = app;
    contextMenu.addItem({ ...LISTING_MENU_ITEM, command: OPEN_COMMAND, rank: 1.5 });
    contextMenu.addItem({ command: RELOAD_COMMAND, selector: ".lector-app" });
    const category = "Lector";
    const demoItems = DEMO_LANGUAGES.map((demo) => ({ command: DEMO_COMMAND, args: { demo } }));
    [...demoItems, { command: OPEN_COMMAND }].forEach((item, rank) => {
      launcher?.add({ ...item, category, rank, categoryRank: CATEGORY_RANK });
      palette?.addItem({ ...item, category });
    });
    palette?.addItem({ command: RELOAD_COMMAND, category });

    void restorer?.restore(tabs, {
      command: RESTORE_COMMAND,
      args: (tab) => tab.target,
      name: (tab) => getTabKey(tab.target),
      when: shutDownOrphans(services).catch(console.warn),
    });
    void app.restored.then(() => {
      // Set by `lector lab DIRECTORY`. A closed tab is not reopened when the page reloads.
      const path = PageConfig.getOption("lectorOpen");
      if (!path || sessionStorage.getItem(OPENED_PATH_KEY) === path) return;
      sessionStorage.setItem(OPENED_PATH_KEY, path);
      openPath(path);
    });
  },
};

/** The key is URI-encoded, since JupyterLab splits the names in its saved layout at colons. */
function getTabKey(target: CourseTarget): string {
  return encodeURIComponent("path" in target ? `/${target.path}` : target.demo);
}

function getTabLabel(target: CourseTarget): string {
  if ("demo" in target) return DEMO_LABELS[target.demo] ?? target.demo;
  const root = PageConfig.getOption("serverRoot");
  const separator = root.includes("/") ? "/" : "\\"; // a backslash is valid in a POSIX name
  return PathExt.basename(target.path) || root.split(separator).at(-1) || "Lector";
}
