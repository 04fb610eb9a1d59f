import { copyBuffer } from "../../core/rpc-client";
import { getStudentLabel } from "../../core/student-names";
import type { Tooltip } from "../../core/tooltip";
import { formatNumber, formatStudentValue, loadColumn } from "./data";
import { getPoint } from "./dots";
import type { Plot } from "./plot";
import type { Client, Column, Store } from "./types";

/** Focuses a student, and shows their results and their most unusual features. */
export class StudentTooltip {
  private resultColumns: Column[] = [];
  private getUnusualFeatures: (student: number) => [name: string, text: string][] = () => [];

  constructor(
    private readonly traits: Store,
    private readonly plot: Plot,
    private readonly tooltip: Tooltip,
  ) {}

  async load(rpc: Client): Promise<void> {
    const results = this.traits.get("_columns").filter(([, kind]) => kind === "result");
    this.resultColumns = await Promise.all(results.map(([name]) => loadColumn(rpc, name)));
    const cards = await rpc.request("extreme_features");
    const features = new Uint32Array(copyBuffer(cards.features));
    const values = new Float32Array(copyBuffer(cards.values));
    const ranks = new Float32Array(copyBuffer(cards.ranks));
    const featureCount = features.length / this.traits.get("_students").length;
    this.getUnusualFeatures = (student) =>
      Array.from({ length: featureCount }).flatMap((_, k) => {
        const index = student * featureCount + k;
        const [rank = 0, value = 0] = [ranks[index], values[index]];
        const text = `${formatNumber(value)} (percentile ${Math.floor(100 * rank)})`;
        return Number.isNaN(value) ? [] : [[cards.names[features[index] ?? 0] ?? "", text]];
      });
  }

  focusStudent(student: number | null): void {
    const { plot } = this;
    if (student === plot.focusedStudent) return;
    plot.focusedStudent = student;
    plot.drawOverlay();
    this.tooltip.hide();
    if (student === null || !plot.scene) return;
    const { color, layout } = plot.scene;
    const columns = color ? [...this.resultColumns, color] : this.resultColumns;
    const lines = new Map([
      ...columns.map((column) => [column.name, formatStudentValue(column, student)] as const),
      ...this.getUnusualFeatures(student),
    ]);
    const [x, y] = plot.camera.projectPoint(getPoint(layout.points, student));
    const { left, top } = plot.element.getBoundingClientRect();
    this.tooltip.show(
      new MouseEvent("mousemove", { clientX: left + x, clientY: top + y }),
      getStudentLabel(this.traits, this.traits.get("_students")[student] ?? ""),
      ...[...lines].map(([name, text]) => `${name}: ${text}`),
    );
  }
}
