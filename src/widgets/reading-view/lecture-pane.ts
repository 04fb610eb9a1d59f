import { AsyncView } from "../../core/async-view";
import { createTraitSelect } from "../../core/controls";
import { h, setChildren } from "../../core/dom";
import { formatCount, toPercent } from "../../core/format";
import { createColorRamp, createSwatch } from "../../core/legend";
import { clamp, getMax } from "../../core/math";
import { formatPageLabel, type Page } from "../../core/slides/slide-image";
import { getStudentLabel } from "../../core/student-names";
import { getIncludedIndices } from "../../core/student-selection";
import { LecturePositions } from "./lecture-positions";
import { Timeline } from "./timeline";
import { type Context, ELSEWHERE, NO_PAGES_MESSAGE, type Pane } from "./types";

const GROUP_LABELS = [
  ["ahead", "Ahead of it"],
  ["together", "On it"],
  ["behind", "Behind it"],
  ["elsewhere", "In another material"],
  ["away", "Not reading"],
] as const;
const PLAYBACK_STEP_MS = 250;
const NO_LECTURES_MESSAGE =
  "This view needs lecture times. Add a table with the columns lecture, starttime and endtime.";
const NO_TIMETABLE_MESSAGE =
  "No lecture times were given, so these are the class's busiest stretches.";

/** One minute of a lecture: the modal slide, and the other students' positions relative to it. */
class MinutePanel {
  readonly element: HTMLElement;
  private readonly heading = h("div", "lector-heading");
  private readonly slide = h("div", "lector-modal-slide");
  private readonly groups = h("div", "lector-groups");
  private readonly studentStatus = h("div", "lector-student-status");
  private readonly thumbnailCache = new WeakMap<Page, HTMLElement>();

  constructor(private readonly context: Context) {
    const children = [this.heading, this.slide, this.groups, this.studentStatus];
    this.element = h("div", "lector-minute-panel", ...children);
  }

  showMinute(positions: LecturePositions, minute: number): void {
    const { traits } = this.context;
    const [students, id] = [traits.get("_students"), traits.get("student")];
    const page = positions.pages[positions.findModalRow(minute)];
    const status = page ? "busiest page" : "nobody is reading";
    setChildren(this.heading, `${positions.clockTimes[minute]} · ${status}`);
    const thumbnail = page && this.getThumbnail(page);
    // Reinserting the same thumbnail would drop its focus.
    if (thumbnail !== this.slide.firstChild) setChildren(this.slide, thumbnail);

    const groupCounts = positions.countGroups(minute);
    const rows = GROUP_LABELS.map(([group, label]) => {
      const count = groupCounts[group];
      const style = { "--fraction": toPercent(count / positions.includedIndices.length) };
      return h("div", "", { style }, h("span", "", label), h("b", "", count.toLocaleString("en")));
    });
    setChildren(this.groups, ...rows);

    const position = positions.getPosition(minute, students.indexOf(id ?? ""));
    const studentPage = positions.pages[position];
    const absence = position === ELSEWHERE ? "in another material" : "not reading";
    const location = studentPage ? `on page ${studentPage.page}` : absence;
    setChildren(this.studentStatus, id !== null && `${getStudentLabel(traits, id)} is ${location}`);
  }

  /** Prefetch the thumbnails for playback. After an error, a thumbnail stays blank. */
  prefetchThumbnails(positions: LecturePositions): void {
    for (const minute of positions.clockTimes.keys()) {
      const page = positions.pages[positions.findModalRow(minute)];
      if (!page || page.title === null) continue;
      this.context.rpc.requestLater("thumbnail", page.material, page.page).catch(() => {});
    }
  }

  private getThumbnail(page: Page): HTMLElement {
    const { traits, thumbnails } = this.context;
    const { material, title } = page;
    const openMaterial = () => traits.set({ material, view: "pages" });
    const element =
      this.thumbnailCache.get(page) ??
      (title === null
        ? h("b", "", formatPageLabel(page))
        : thumbnails.createButton({ ...page, title }, formatPageLabel(page), openMaterial));
    this.thumbnailCache.set(page, element);
    return element;
  }
}

/** Create the view of the class's movement through a lecture, minute by minute. */
export function createLecturePane(context: Context): Pane {
  const { traits, rpc } = context;
  const students = traits.get("_students");
  const timeline = new Timeline(context);
  const minutePanel = new MinutePanel(context);
  const legend = h("div", "lector-legend");
  let positions: LecturePositions | undefined;
  let timer: number | undefined;

  const getLastMinute = () => (positions?.clockTimes.length ?? 1) - 1;
  const getMinute = () => Math.min(traits.get("minute"), getLastMinute());
  const seekTo = (minute: number) => traits.set({ minute: clamp(minute, 0, getLastMinute()) });
  const setPlaying = (isPlaying: boolean) => {
    clearInterval(timer);
    const advance = () =>
      getMinute() < getLastMinute() ? seekTo(getMinute() + 1) : setPlaying(false);
    timer = isPlaying ? setInterval(advance, PLAYBACK_STEP_MS) : undefined;
    if (isPlaying && getMinute() === getLastMinute()) seekTo(0);
    setChildren(playButton, isPlaying ? "Pause" : "Play");
  };
  const togglePlayback = () => setPlaying(timer === undefined);
  const playButton = h("button", "lector-control", { title: "Space", onclick: togglePlayback });
  const scrubber = h("input", "", {
    type: "range",
    ariaLabel: "Minute",
    oninput: () => seekTo(scrubber.valueAsNumber),
  });
  traits.signal.addEventListener("abort", () => setPlaying(false));

  const { pageAxis, plot, timeAxis } = timeline;
  const timeRow = [h("span", "lector-note", "Time"), timeAxis];
  const chart = h("div", "lector-timeline", pageAxis, plot, ...timeRow, playButton, scrubber);
  const note = !traits.get("_has_lectures") && h("div", "lector-note", NO_TIMETABLE_MESSAGE);
  const pane = h("div", "lector-pane", chart, legend, note);
  const view = new AsyncView(h("div", "lector-lecture", pane, minutePanel.element));

  const showMinute = () => {
    if (!positions) return;
    scrubber.max = String(getLastMinute());
    scrubber.valueAsNumber = getMinute();
    scrubber.ariaValueText = positions.clockTimes[getMinute()] ?? null;
    timeline.moveCursor(getMinute());
    minutePanel.showMinute(positions, getMinute());
  };
  const showStudent = () => {
    if (!positions) return;
    const student = traits.get("student");
    timeline.drawStudentPath(students.indexOf(student ?? ""));
    const maxLabel = formatCount(getMax(positions.counts), "student");
    const colorRamp = createColorRamp("0", maxLabel, "var(--blue)");
    const scale = h("span", "", "On the page (square-root scale):", colorRamp);
    const label = student !== null && getStudentLabel(traits, student);
    setChildren(legend, scale, label !== false && createSwatch(label, "var(--amber)"));
    showMinute();
  };
  traits.watch(["view", "lecture", "selected"], () => {
    setPlaying(false);
    const lecture = traits.get("lecture");
    if (!traits.get("_paged_materials").length) return view.setMessage(NO_PAGES_MESSAGE);
    if (lecture === null) return view.setMessage(NO_LECTURES_MESSAGE);
    if (traits.get("view") !== "lecture") return;
    void view.load(rpc.request("minutes", lecture), (response) => {
      positions = new LecturePositions(response, students.length, getIncludedIndices(traits));
      if (!positions.pages.length)
        return view.setMessage("Nobody read anything during this lecture.");
      timeline.draw(positions);
      showStudent();
      minutePanel.prefetchThumbnails(positions);
    });
  });
  traits.watch(["student"], showStudent);
  traits.watch(["minute"], showMinute);

  const lectures = traits.get("_lectures");
  const lectureSelect = createTraitSelect(traits, "lecture", "Lecture", lectures);
  traits.watch(["view"], () => {
    lectureSelect.hidden = traits.get("view") !== "lecture";
  });
  return {
    controls: lectures.length ? [lectureSelect] : [],
    element: view.element,
    keys: {
      ArrowLeft: () => seekTo(getMinute() - 1),
      ArrowRight: () => seekTo(getMinute() + 1),
      Home: () => seekTo(0),
      End: () => seekTo(getLastMinute()),
      " ": togglePlayback,
    },
  };
}
