import { h, setChildren } from "../../core/dom";
import { capitalize, formatCount, toPercent } from "../../core/format";
import { createSwatch } from "../../core/legend";
import type { Page } from "../../core/slides/slide-image";
import { ArcDiagram, DIRECTION_COLORS, MAX_ARCS } from "./arc-diagram";
import type { JumpCounts, JumpSource } from "./jump-counts";
import { PageStrip } from "./page-strip";
import type { Context } from "./types";

const NO_JUMPS_MESSAGE =
  "No jump passes these filters. Try both directions, or a shorter distance.";
const [MAX_SOURCES, MAX_TARGETS] = [6, 4];
const DIRECTION_LABELS = { back: "back", forward: "ahead", both: "away" };

/** The arc diagram above the page strip, and the source and target lists below it. */
export class JumpView {
  readonly element: HTMLElement;
  private readonly arcs: ArcDiagram;
  private readonly strip: PageStrip;
  private readonly legend = h("div", "lector-legend");
  private readonly emptyMessage = h("div", "lector-empty", { role: "status" }, NO_JUMPS_MESSAGE);
  private readonly sourceList = h("section");
  private readonly targetList = h("section", "", { ariaLive: "polite" });
  private readonly lists = h("div", "lector-jump-lists", this.sourceList, this.targetList);
  private counts?: JumpCounts;

  constructor(private readonly context: Context) {
    this.arcs = new ArcDiagram(context);
    this.strip = new PageStrip(context);
    this.arcs.element.append(this.emptyMessage);
    const children = [this.legend, this.arcs.element, this.strip.element];
    this.element = h("div", "", h("div", "lector-jump-plot", ...children), this.lists);
  }

  get pages(): Page[] {
    return this.counts?.pages ?? [];
  }

  get selectedPage(): Page | undefined {
    return this.pages.find(({ page }) => page === this.context.traits.get("page"));
  }

  showCounts(counts: JumpCounts): void {
    const { routes, total } = counts;
    this.counts = counts;
    this.arcs.showCounts(counts);
    this.strip.showCounts(counts);
    this.emptyMessage.hidden = routes.length > 0;
    this.lists.hidden = !routes.length;
    setChildren(this.sourceList, ...createSourceList(this.context, counts));

    const direction = this.context.traits.get("direction");
    const colors = Object.entries(DIRECTION_COLORS);
    const directions = colors.filter(([name]) => [name, "both"].includes(direction));
    const maxStudents = routes[0]?.counter.studentCount;
    const truncationNote = `the busiest ${MAX_ARCS} of ${formatCount(routes.length, "route")}`;
    setChildren(
      this.legend,
      h("b", "", total.summary),
      ...directions.map(([name, color]) => createSwatch(capitalize(name), color)),
      maxStudents !== undefined && h("span", "", `Width: students, up to ${maxStudents}`),
      createSwatch("Students who jump from the page", "var(--green)"),
      routes.length > MAX_ARCS &&
        h("span", "", { title: "Hover over a page to see all of its routes." }, truncationNote),
    );
    this.focusPage(null);
  }

  /** Show the jumps from `hoveredPage`, or from the selected page if it is null. */
  focusPage(hoveredPage: Page | null): void {
    const { selectedPage, counts } = this;
    this.context.tooltip.hide();
    this.arcs.focusPage(hoveredPage ?? selectedPage);
    this.strip.markSelected(selectedPage);
    for (const row of this.sourceList.querySelectorAll("button")) {
      row.ariaPressed = String(Number(row.value) === selectedPage?.page);
    }
    const page = hoveredPage ?? selectedPage ?? counts?.topSource?.start;
    if (counts && page)
      setChildren(this.targetList, ...createTargetList(this.context, counts, page));
  }
}

/** List the pages from which most students jump, each with its most frequent targets. */
function createSourceList(context: Context, counts: JumpCounts): HTMLElement[] {
  const maxStudents = counts.topSource?.counter.studentCount ?? 1;
  const createRow = ({ start, counter, routes }: JumpSource) => {
    const targets = routes.slice(0, 3).map(({ end }) => end.page);
    return h(
      "button",
      "lector-jump-source",
      {
        value: String(start.page),
        title: counter.summary,
        onclick: () => context.togglePage(start),
        onpointerenter: () => context.hoverPage(start),
        onpointerleave: () => context.hoverPage(null),
        style: { "--fraction": toPercent(counter.studentCount / maxStudents) },
      },
      h("span", "lector-clip", h("b", "", `p. ${start.page}`), ` ${start.title ?? ""}`),
      h("span", "lector-note", `to p. ${targets.join(", ")}${routes.length > 3 ? "…" : ""}`),
      h("span", "", formatCount(counter.studentCount, "student")),
    );
  };
  const directionLabel = DIRECTION_LABELS[context.traits.get("direction")];
  const heading = h("div", "lector-heading", `Pages that send students ${directionLabel}`);
  return [heading, ...[...counts.sources.values()].slice(0, MAX_SOURCES).map(createRow)];
}

/** List the targets of the jumps from `page`. */
function createTargetList(context: Context, counts: JumpCounts, page: Page): HTMLElement[] {
  const { counter, routes = [] } = counts.sources.get(page) ?? {};
  const cards = routes.slice(0, MAX_TARGETS).map(({ end, counter }) => {
    const caption = `p. ${end.page}${end.title ? ` · ${end.title}` : ""}`;
    const reason = formatCount(counter.studentCount, "student");
    return context.thumbnails.createCard(end, caption, reason, () => context.togglePage(end));
  });
  const pagesText = formatCount(routes.length, "page");
  const summary = counter ? `${counter.summary}, to ${pagesText}` : "No such jumps";
  return [
    h("div", "lector-heading", `Where they go from page ${page.page}`),
    h("div", "lector-clip", page.title && h("b", "", `${page.title} `)),
    h("div", "lector-note", summary),
    h("div", "lector-jump-targets", ...cards),
  ];
}
