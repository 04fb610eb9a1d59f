import "./report.css";
import { h, setChildren } from "../core/dom";
import { mountWidget } from "../core/host/mount";
import { loadStoredModel, readRecord, type WidgetEntry } from "./stored-model";

const main = document.querySelector("main") as HTMLElement;

/** Mirror the system's color scheme in the attribute that JupyterLab uses for its theme. */
function syncColorScheme(): void {
  const darkQuery = matchMedia("(prefers-color-scheme: dark)");
  const applyScheme = () => {
    document.body.dataset.jpThemeLight = String(!darkQuery.matches);
  };
  darkQuery.addEventListener("change", applyScheme);
  applyScheme();
}

async function openReport(): Promise<void> {
  const { fields } = await readRecord();
  const findModel = (id: string) => loadStoredModel(fields[id] as WidgetEntry);
  setChildren(main);
  await mountWidget({ id: "main", el: main, findModel, signal: new AbortController().signal });
}

syncColorScheme();
openReport().catch((error: Error) => {
  const advice = "The file may be damaged, or this browser too old.";
  const message = `This report did not open (${error}). ${advice}`;
  setChildren(main, h("p", "", { role: "alert" }, message));
});
