import { h, setChildren } from "../../core/dom";
import type { Box } from "../../core/slides/course-navigator";
import { DRAFT_RETRY_MS, decodeImageCached } from "../../core/slides/slide-image";
import { createBoxMark } from "../../core/slides/slide-viewer";
import type { Section } from "./section";
import type { Block, Context, Segment } from "./types";

/** A paragraph with more words breaks at its next sentence, and at twice as many, anywhere. */
const LONG_PARAGRAPH_WORDS = 400;
const CHARACTERS_PER_LINE = 75;

function createSegment(element: HTMLElement, word: number, nextWord = word): Segment {
  element.dataset.word = String(Math.max(0, word));
  return { element, word, nextWord };
}

/** Return the start of each paragraph, in words and characters, followed by the end of the text. */
function findParagraphBreaks(section: Section): [word: number, offset: number][] {
  const breaks: [number, number][] = [[0, 0]];
  for (let word = 1, first = 0; word < section.wordCount; word++) {
    const gap = [...section.getText(section.getWordEnd(word - 1), section.getWordStart(word))];
    const newlineIndex = gap.lastIndexOf("\n");
    const isSentenceBreak =
      word - first > LONG_PARAGRAPH_WORDS && gap.some((character) => ".!?。".includes(character));
    if (newlineIndex < 0 && !isSentenceBreak && word - first < 2 * LONG_PARAGRAPH_WORDS) continue;
    first = word;
    const lineStart = section.getWordEnd(word - 1) + newlineIndex + 1;
    breaks.push([word, newlineIndex < 0 ? section.getWordStart(word) : lineStart]);
  }
  return [...breaks, [section.wordCount, section.getWordStart(section.wordCount)]];
}

export function createParagraphBlocks(section: Section): Block[] {
  const breaks = findParagraphBreaks(section);
  const slideStarts = new Set(section.slides.map(({ start }) => start));
  return breaks.slice(1).map(([stop, end], i) => {
    const [first, start] = breaks[i] ?? [0, 0];
    const content = section.getText(start, end);
    const kind = slideStarts.has(start) ? "title" : /\n\s*\n$/.test(content) ? "spaced" : "line";
    const render: Block["render"] = (container, onRendered) => {
      const segments: Segment[] = [];
      const addSegment = (text: string, word: number, nextWord: number) => {
        if (text) segments.push(createSegment(h("span", "", text), word, nextWord));
      };
      for (let word = first; word < stop; word++) {
        addSegment(section.getText(...section.toCharacterRange([word, word + 1])), word, word);
        if (word + 1 === stop) break;
        const gap = section.getText(section.getWordEnd(word), section.getWordStart(word + 1));
        addSegment(gap, word, word + 1);
      }
      const tail = section.getText(section.getWordEnd(stop - 1), end).trimEnd();
      const head = section.getText(start, section.getWordStart(first));
      setChildren(container, head, ...segments.map(({ element }) => element), tail);
      onRendered(segments);
    };
    return {
      words: [first, stop],
      className: `lector-hl-paragraph lector-hl-${kind}`,
      estimatedHeight: `${Math.ceil((end - start) / CHARACTERS_PER_LINE)}lh`,
      plainText: content.trimEnd(),
      render,
    };
  });
}

/** Create a segment for each word of a slide, and for the gaps between words on one line. */
function createWordOverlay(boxes: [number, Box][]): Segment[] {
  return boxes.flatMap(([word, box], i) => {
    const segment = createSegment(createBoxMark(box, ""), word);
    const [nextWord, [left, top]] = boxes[i + 1] ?? [word, box];
    const [, boxTop, right, boxBottom] = box;
    const isSameLine = Math.abs(top - boxTop) < (boxBottom - boxTop) / 2 && left > right;
    if (!isSameLine || left - right > boxBottom - boxTop) return [segment];
    const gapMark = createBoxMark([right, boxTop, left, boxBottom], "");
    return [segment, createSegment(gapMark, word, nextWord)];
  });
}

export function createSlideBlocks(section: Section, { rpc }: Context): Block[] {
  const firstWords = section.slides.map(({ start }) =>
    section.findFirstWord((word) => section.getWordStart(word) >= start),
  );
  return section.slides.map(({ page, aspect }, i) => {
    const render: Block["render"] = async (container, onRendered) => {
      const style = { "aspect-ratio": String(aspect) };
      const slideElement = h("div", "lector-hl-slide-image", { style });
      if (!container.firstElementChild) setChildren(container, slideElement);
      try {
        const response = await rpc.request("slide", section.name, page);
        const image = await decodeImageCached({ ...response }); // a copy: one element per column
        image.alt = `Page ${page}`;
        const segments = createWordOverlay(response.boxes);
        setChildren(slideElement, image, ...segments.map(({ element }) => element));
        onRendered(segments);
        if (!response.final) {
          rpc.invalidate("slide", section.name, page);
          const retry = () => container.isConnected && render(container, onRendered);
          setTimeout(retry, 2 * DRAFT_RETRY_MS);
        }
      } catch (error) {
        setChildren(slideElement, h("div", "lector-empty", (error as Error).message));
      }
      setChildren(container, slideElement, h("div", "lector-note", `Page ${page}`));
    };
    return {
      words: [firstWords[i] ?? 0, firstWords[i + 1] ?? section.wordCount],
      className: "lector-hl-slide",
      estimatedHeight: "300px",
      plainText: "",
      render,
    };
  });
}
