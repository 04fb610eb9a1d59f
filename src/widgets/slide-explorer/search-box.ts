import { h, setChildren } from "../../core/dom";
import type { TopicSlides } from "./topic-slides";
import type { Context, HitsResponse } from "./types";

const MAX_SUGGESTIONS = 8;

/** Normalize case, character width and kana script, for comparison. */
function normalizeText(text: string): string {
  const toKatakana = (kana: string) => String.fromCharCode(kana.charCodeAt(0) + 0x60);
  const normalized = text.normalize("NFKC").toLowerCase();
  return normalized.replace(/[ぁ-ゖ]/g, toKatakana).trim();
}

/** Create a search box that completes topics or takes a question, and opens the best slide. */
export function createSearchBox(context: Context, root: HTMLElement, topicSlides: TopicSlides) {
  const { traits, rpc, course } = context;
  const list = h("div", "lector-suggestions", { role: "listbox", hidden: true });
  let names: Promise<{ name: string; normalized: string }[] | Error> | undefined;
  let options: HTMLElement[] = [];
  let activeIndex = 0;

  const activateOption = (index: number) => {
    activeIndex = (index + options.length) % (options.length || 1);
    for (const [i, option] of options.entries()) option.ariaSelected = String(i === activeIndex);
    input.ariaActiveDescendantElement = options[activeIndex] ?? null;
  };
  const setExpanded = (isExpanded: boolean) => {
    list.hidden = !isExpanded;
    input.ariaExpanded = String(isExpanded);
  };
  const createOption = (label: string, search: () => Promise<HitsResponse>) => {
    const onclick = async () => {
      input.value = "";
      root.focus({ preventScroll: true });
      const hits = await search().catch(() => null); // `topicSlides` reports any error
      course.goTo(course.slides[hits?.rows[0] ?? -1]);
    };
    return h("div", "lector-clip", { role: "option", onclick }, label);
  };
  const createTopicOption = (topic: string) =>
    createOption(topic, () => {
      traits.set({ topic });
      return rpc.request("topic", topic);
    });

  const createQuestionOption = (question: string) =>
    createOption(`Slides about “${question}”`, async () => {
      const response = rpc.request("search", question);
      traits.set({ topic: null });
      await Promise.resolve(); // lets `topicSlides` handle the cleared topic first
      void topicSlides.showHits(`“${question}”`, response, ({ length }) =>
        length ? "is best covered by these slides" : "matches no slide",
      );
      return response;
    });

  const updateSuggestions = async () => {
    names ??= rpc
      .request("topic_names")
      .then((response) => response.names.map((name) => ({ name, normalized: normalizeText(name) })))
      .catch((error: Error) => error);
    const topics = await names;
    if (topics instanceof Error) {
      names = undefined;
      setChildren(list, h("div", "lector-note", topics.message));
      return setExpanded(document.activeElement === input);
    }
    const query = normalizeText(input.value);
    const matches = topics.filter(({ normalized }) => normalized.includes(query));
    matches.sort((a, b) => Number(b.normalized === query) - Number(a.normalized === query));
    options = matches.slice(0, MAX_SUGGESTIONS).map(({ name }) => createTopicOption(name));
    if (query && !traits.isReport) options.push(createQuestionOption(input.value.trim()));
    setChildren(list, ...options);
    activateOption(0);
    setExpanded(document.activeElement === input);
  };

  const keys: Record<string, () => void> = {
    ArrowDown: () => activateOption(activeIndex + 1),
    ArrowUp: () => activateOption(activeIndex - 1),
    Enter: () => void (names ?? Promise.resolve()).then(() => options[activeIndex]?.click()),
    Escape: () => root.focus({ preventScroll: true }),
  };
  const label = traits.isReport ? "Find a topic" : "Find a topic, or ask a question";
  const input: HTMLInputElement = h("input", "lector-control", {
    type: "search",
    placeholder: label,
    ariaLabel: label,
    role: "combobox",
    onfocus: updateSuggestions,
    oninput: updateSuggestions,
    onblur: () => setExpanded(false),
    onkeydown: (event) => {
      // An IME uses these keys during composition.
      const action = event.isComposing ? undefined : keys[event.key];
      if (!action) return;
      event.preventDefault();
      event.stopPropagation();
      action();
    },
  });
  list.onmousedown = (event) => event.preventDefault(); // keeps the focus in the input
  return h("div", "lector-search", input, list);
}
