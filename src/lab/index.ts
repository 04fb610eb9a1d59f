import { dashboardPlugin } from "./dashboard-plugin";
import { notebookPlugin } from "./notebook-plugin";
import { previewPlugin } from "./preview-plugin";

export default [dashboardPlugin, notebookPlugin, previewPlugin];
