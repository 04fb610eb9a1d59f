import { createButton } from "../../core/controls";
import { h, observeResize, setChildren } from "../../core/dom";
import { formatCount } from "../../core/format";
import { LatestRequest } from "../../core/latest-request";
import { copyBuffer } from "../../core/rpc-client";
import { createParagraphBlocks, createSlideBlocks } from "./blocks";
import { Minimap, positionOverWords } from "./minimap";
import type { Section } from "./section";
import { createEmptyShading, SHADERS, type Shading, shadeByWeight } from "./shading";
import { StudentMatrix } from "./student-matrix";
import { TextView } from "./text-view";
import type { Context, IndexRange, Traits } from "./types";

const HINT = "Drag over the text or the heatmap to choose a passage and students.";

/** The linked views of one section, synchronized with the traits. */
export class SectionView {
  readonly element: HTMLElement;
  readonly textView: TextView;
  readonly matrix = new StudentMatrix();
  readonly minimap = new Minimap();
  section?: Section;
  shading?: Shading;
  private readonly legend = h("div", "lector-legend lector-hl-legend");
  private readonly readout = h("div", "lector-hl-readout", { ariaLive: "polite" });
  private readonly latestShading = new LatestRequest();
  private readonly latestOrder = new LatestRequest();

  constructor(readonly context: Context) {
    const { traits } = context;
    const { minimap, matrix } = this;
    this.textView = new TextView(traits.signal, (words) =>
      positionOverWords(minimap.viewport, words, this.section?.wordCount ?? 1),
    );
    const caption = h("span", "lector-note", "Start to end");
    const header = h("div", "lector-hl-grid", caption, minimap.element, ...matrix.captions);
    const footer = h("div", "lector-hl-footer", header, matrix.element, this.readout);
    this.element = h("div", "", this.legend, this.textView.element, footer);
    traits.watch(["view"], () => this.renderBlocks(this.textView.getVisibleRange()[0]));
    traits.watch(["mode", "selected"], () => void this.updateShading());
    traits.watch(["sort"], () => void this.updateOrder());
    traits.watch(["selected"], () => this.updateSelection());
    traits.watch(["span"], () => {
      this.textView.setShading(this.shading?.columns ?? [], this.passage);
      this.updateSelection();
      this.revealPassage();
    });
    // A widget is rendered before it is attached to the page, so it has no size at first.
    let hasSize = false;
    observeResize(minimap.element, traits.signal, () => {
      if (this.section) matrix.draw(this.section, matrix.order);
      if (!hasSize) this.revealPassage();
      hasSize ||= minimap.element.clientWidth > 0;
    });
  }

  /** The range of words that the `span` trait overlaps. */
  get passage(): IndexRange | null {
    return this.section?.toWordRange(this.context.traits.get("span")) ?? null;
  }

  showSection(section: Section): void {
    this.section = section;
    this.renderBlocks(0);
    void this.updateShading();
    void this.updateOrder();
    this.revealPassage();
  }

  private renderBlocks(word: number): void {
    const { section, context } = this;
    if (!section) return;
    const showsSlides = section.slides.length > 0 && context.traits.get("view") === "slides";
    this.textView.element.dataset.view = showsSlides ? "slides" : "text";
    // `lang` selects the Japanese glyphs of characters that are shared with Chinese.
    this.textView.element.lang = /[ぁ-ヿ]/.test(section.getText(0, 2000)) ? "ja" : "";
    const createBlocks = showsSlides ? createSlideBlocks : createParagraphBlocks;
    this.textView.showBlocks(createBlocks(section, context));
    if (word) this.textView.scrollToWord(word, 0);
  }

  private revealPassage(): void {
    const { passage, textView } = this;
    if (passage && !textView.isPassageVisible()) textView.scrollToWord(passage[0], 0.4);
  }

  private async updateShading(): Promise<void> {
    const { section } = this;
    const { traits, rpc } = this.context;
    if (!section) return;
    this.latestShading.cancel();
    const mode = traits.get("mode");
    if (mode !== "weight") return this.applyShading(SHADERS[mode](section, traits.get("selected")));
    this.applyShading(createEmptyShading(section, "Fitting the score model…", false));
    await this.latestShading.run(rpc.request("weights", section.name), (result) => {
      if (result instanceof Error) this.applyShading(createEmptyShading(section, result.message));
      else this.applyShading(shadeByWeight(result, traits.get("selected")));
    });
  }

  private applyShading(shading: Shading): void {
    this.shading = shading;
    this.textView.setShading(shading.columns, this.passage);
    this.minimap.draw(shading.columns);
    const className = shading.isWarning ? "lector-hl-warning" : "";
    const note = h("span", className, { role: "status" }, shading.note);
    setChildren(this.legend, ...shading.legend, shading.note && note);
  }

  private async updateOrder(): Promise<void> {
    const { section } = this;
    const { traits, rpc } = this.context;
    if (!section) return;
    this.latestOrder.cancel();
    const sort = traits.get("sort");
    const drawMatrix = (order: number[]) => {
      this.matrix.draw(section, order);
      this.updateSelection();
    };
    drawMatrix(section.getSortedRows(sort === "pattern" ? "amount" : sort));
    if (sort !== "pattern" || section.students.length < 2) return;
    setChildren(this.readout, "Sorting by pattern…");
    await this.latestOrder.run(rpc.request("row_order", section.name), (result) => {
      if (result instanceof Error) setChildren(this.readout, result.message);
      else drawMatrix([...new Uint32Array(copyBuffer(result.rows))]);
    });
  }

  private updateSelection(): void {
    const { section, passage } = this;
    const { traits } = this.context;
    if (!section) return;
    const selected = traits.get("selected");
    this.matrix.drawSelection(section, section.getRows(selected), passage);
    const counts = section.countHighlightedWords(passage ?? [0, 0]);
    const highlighters = section.students.filter((_, row) => counts[row]);
    const createAction = (label: string, changes: Partial<Traits>) => {
      const onclick = () => {
        this.element.closest<HTMLElement>(".lector")?.focus(); // the update removes this button
        traits.set(changes);
      };
      return createButton(label, { onclick });
    };
    const studentsText =
      selected.length > 2
        ? formatCount(selected.length, "student")
        : selected.map(section.getLabel).join(" and ");
    const selectLabel = `Select the ${highlighters.length} who highlighted it`;
    const hasSelection = Boolean(passage || selected.length);
    setChildren(
      this.readout,
      !hasSelection && h("span", "lector-note", HINT),
      studentsText && h("b", "", `${studentsText} selected`),
      passage && h("q", "lector-clip", section.formatQuote(passage, 120)),
      passage && !highlighters.length && h("span", "lector-note", "Nobody highlighted it"),
      highlighters.length > 0 && createAction(selectLabel, { selected: highlighters }),
      hasSelection && createAction("Clear", { selected: [], span: null }),
    );
  }
}
