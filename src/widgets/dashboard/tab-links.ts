import { formatCount } from "../../core/format";
import { copyBuffer } from "../../core/rpc-client";
import { getStudentLabel } from "../../core/student-names";
import { isOnlyChosenSelected } from "./selection-bar";
import type { TabPanel } from "./tab-panel";
import { bindTraits } from "./trait-binding";
import type { ChildStore, Context, Tab } from "./types";

type Link = (context: Context, panel: TabPanel, child: ChildStore) => void;

/** The prefix of the map's topic preference columns. */
const TOPIC_PREFIX = "#";

function getStudentIds(panel: TabPanel, child: ChildStore): string[] {
  if (panel.tab.name !== "risk") return child.get("_students");
  return child.get("_summary").students.map(({ student }) => student);
}

const linkSelection: Link = ({ traits }, panel, child) => {
  const studentIds = getStudentIds(panel, child);
  const knownIds = new Set(studentIds);
  const usesMask = panel.tab.name === "students";
  const listsStudents = panel.tab.name === "risk" || panel.tab.name === "learner";
  bindTraits<string[]>(traits, child, {
    parentTraits: listsStudents ? ["selection", "student"] : ["selection"],
    childTraits: [usesMask ? "selection" : "selected"],
    readChild: () => {
      if (!usesMask) return child.get("selected");
      const mask = new Uint8Array(copyBuffer(child.get("selection")));
      return studentIds.filter((_, i) => mask[i]);
    },
    computeChildValue: () => {
      // A list that is filtered to the chosen student would offer no other student to choose.
      const ids = listsStudents && isOnlyChosenSelected(traits) ? [] : traits.get("selection");
      // The order is kept, since Highlights extends a selection from its last student.
      const presentIds = ids.filter((id) => knownIds.has(id));
      const absentCount = ids.length - presentIds.length;
      const text = presentIds.length
        ? `This view has no data for ${formatCount(absentCount, "selected student")}.`
        : "This view has no data for the selected students, so it shows everyone.";
      panel.setWarning("selection", absentCount && studentIds.length ? text : "");
      return presentIds;
    },
    writeChild: (ids) => {
      if (!usesMask) return child.set({ selected: ids });
      const selectedIds = new Set(ids);
      const mask = Uint8Array.from(studentIds, (id) => Number(selectedIds.has(id)));
      child.set({ selection: new DataView(mask.buffer) });
    },
    writeParent: (ids) => {
      // Selecting one student also chooses them. A group keeps the chosen student if included.
      const previous = isOnlyChosenSelected(traits) ? null : traits.get("student");
      const isKept = previous !== null && (!ids.length || ids.includes(previous));
      const student = ids.length === 1 ? ids[0] : isKept ? previous : null;
      traits.set({ selection: ids, student: student ?? null });
    },
  });
};

const linkStudent: Link = ({ traits }, panel, child) => {
  const studentIds = getStudentIds(panel, child);
  const isLearner = panel.tab.name === "learner";
  /** With no student chosen, keep the current one, or take the first of a group without them. */
  const getDefaultLearner = () => {
    const [current, group] = [child.get("student"), new Set(traits.get("selection"))];
    if (current === null || group.has(current)) return current;
    return studentIds.find((id) => group.has(id)) ?? current;
  };
  bindTraits<string | null>(traits, child, {
    parentTraits: ["student", "selection"],
    childTraits: ["student"],
    readChild: () => child.get("student"),
    computeChildValue: () => {
      const id = traits.get("student");
      const isAbsent = id !== null && !studentIds.includes(id);
      const text = `This view has no data for ${getStudentLabel(traits, id ?? "")}.`;
      panel.setWarning("student", isAbsent && studentIds.length ? text : "");
      if (id === null && isLearner) return getDefaultLearner();
      return isAbsent ? null : id;
    },
    writeChild: (id) => child.set({ student: id, ...(isLearner && { moment: null }) }),
    writeParent: (id) => {
      // A selection of only the chosen student follows the choice.
      const selection = id === null ? [] : [id];
      traits.set({ student: id, ...(isOnlyChosenSelected(traits) && { selection }) });
    },
  });
};

const linkMaterial: Link = ({ traits }, panel, child) => {
  const trait = panel.tab.name === "highlights" ? "section" : "material";
  const materials =
    trait === "section" ? child.get("_sections") : child.get("_materials").map(([id]) => id);
  if (traits.get("material") === null && traits.get("page") === null) {
    traits.set({ material: child.get(trait) });
  }
  bindTraits<string>(traits, child, {
    parentTraits: ["material"],
    childTraits: [trait],
    readChild: () => child.get(trait),
    computeChildValue: () => materials.find((id) => id === traits.get("material")),
    writeChild: (id) => {
      const resetChanges = { highlights: { span: null }, jumps: { page: null } };
      child.set({ [trait]: id, ...resetChanges[panel.tab.name as keyof typeof resetChanges] });
    },
    // The previous deck's page number does not apply to the new deck.
    writeParent: (id) => id !== traits.get("material") && traits.set({ material: id, page: null }),
  });
};

const linkSlide: Link = ({ traits }, _panel, child) => {
  const getLocation = () => ({ material: child.get("material"), page: child.get("page") });
  const fillDefaults = () => {
    if (traits.get("material") !== null && traits.get("page") !== null) return;
    const { material, page } = getLocation();
    const isOtherDeck = (traits.get("material") ?? material) !== material;
    if (!isOtherDeck) traits.set({ material, page: traits.get("page") ?? page });
  };
  fillDefaults();
  bindTraits(traits, child, {
    parentTraits: ["material", "page"],
    childTraits: ["material", "page"],
    readChild: getLocation,
    computeChildValue: () => {
      const deck = child.get("_decks").find(({ material }) => material === traits.get("material"));
      const page = deck?.pages.find((number) => number === traits.get("page")) ?? deck?.pages[0];
      return deck && { material: deck.material, page: page ?? null };
    },
    writeChild: (location) => child.set(location),
    writeParent: (location) => traits.set(location),
  });
  traits.watch(["material", "page"], fillDefaults);
};

/** The jump map's `page` is a filter, so it updates the shared page but does not follow it. */
const linkJumpPage: Link = ({ traits }, _panel, child) =>
  bindTraits<number | null>(traits, child, {
    parentTraits: [],
    childTraits: ["page"],
    readChild: () => child.get("page"),
    computeChildValue: () => undefined,
    writeChild: () => {},
    writeParent: (page) => page !== null && traits.set({ material: child.get("material"), page }),
  });

const linkTopic: Link = ({ traits }, _panel, child) =>
  bindTraits<string | null>(traits, child, {
    parentTraits: ["topic"],
    childTraits: ["topic"],
    readChild: () => child.get("topic"),
    computeChildValue: () => traits.get("topic"),
    writeChild: (name) => child.set({ topic: name }),
    writeParent: (name) => traits.set({ topic: name }),
  });

const linkTopicColor: Link = ({ traits, rpc }, panel, child) => {
  const parseTopic = (color: string | null) =>
    color?.startsWith(TOPIC_PREFIX) ? color.slice(TOPIC_PREFIX.length) : null;
  const hasColumn = (name: string) =>
    child.get("_columns").some(([column]) => column === TOPIC_PREFIX + name);
  let defaultColor = child.get("colour");
  child.watch(["colour"], () => {
    if (parseTopic(child.get("colour")) === null) defaultColor = child.get("colour");
  });
  const requestColumn = async (name: string) => {
    const result = await rpc.request("add_topic_column", name).catch((error: Error) => error);
    if (name !== traits.get("topic")) return;
    if (!(result instanceof Error) && traits.isReport && !hasColumn(name)) {
      // A report already stores the column, but has no kernel to add it to `_columns`.
      child.set({ _columns: [...child.get("_columns"), [TOPIC_PREFIX + name, "extra"]] });
    }
    if (!(result instanceof Error)) return child.set({ colour: TOPIC_PREFIX + name });
    panel.setWarning("topic", `The students are not coloured by “${name}”. ${result.message}`);
  };
  bindTraits<string | null>(traits, child, {
    parentTraits: ["topic"],
    childTraits: ["colour"],
    readChild: () => parseTopic(child.get("colour")),
    computeChildValue: () => {
      const name = traits.get("topic");
      panel.setWarning("topic", "");
      if (name === null || hasColumn(name)) return name;
      void requestColumn(name);
      return undefined;
    },
    writeChild: (name) => child.set({ colour: name === null ? defaultColor : TOPIC_PREFIX + name }),
    writeParent: (name) => traits.set({ topic: name }),
  });
};

const LINKS: Record<Tab["name"], Link[]> = {
  slides: [linkSelection, linkSlide, linkTopic],
  reading: [linkSelection, linkStudent, linkMaterial],
  students: [linkSelection, linkTopicColor],
  highlights: [linkSelection, linkMaterial],
  risk: [linkSelection, linkStudent],
  jumps: [linkSelection, linkMaterial, linkJumpPage],
  learner: [linkSelection, linkStudent],
  setup: [],
};

/** Link a tab's widget to the shared selection, in the browser, so that it works in reports. */
export const linkChild: Link = (context, panel, child) => {
  for (const link of LINKS[panel.tab.name]) link(context, panel, child);
};
