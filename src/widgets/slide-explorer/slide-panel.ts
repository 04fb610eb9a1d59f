import { h, setChildren } from "../../core/dom";
import { createColorRamp } from "../../core/legend";
import type { Box, Slide } from "../../core/slides/course-navigator";
import { createBoxMark, SlideViewer } from "../../core/slides/slide-viewer";
import { TopicRanking } from "./topic-ranking";
import { TranscriptCard } from "./transcript-card";
import type { Context, SlideResponse } from "./types";

/** Create the slide, shaded by attention, beside its reading metrics and ranked topics. */
export function createSlidePanel(
  context: Context,
  root: HTMLElement,
  metricsPanel: HTMLElement | null,
): HTMLElement {
  const { traits, course, rpc } = context;
  const attentionLayer = h("div", "lector-attention-layer");
  const highlightLayer = h("div");
  const targetLayer = h("div");
  const transcript = new TranscriptCard(context, root);
  let slide: SlideResponse | undefined;

  const highlightTopic = (hovered: string | null) => {
    const name = hovered ?? traits.get("topic");
    const boxes = getTopicBoxes(slide, name);
    setChildren(highlightLayer, ...boxes.map((box) => createBoxMark(box, "lector-highlighted")));
    attentionLayer.classList.toggle("lector-dimmed", boxes.length > 0);
    ranking.markHovered(hovered);
  };
  const toggleTopic = (name: string) =>
    traits.set({ topic: name === traits.get("topic") ? null : name });
  const ranking = new TopicRanking(context, highlightTopic, toggleTopic);

  const attentionCheckbox = h("input", "", { type: "checkbox", checked: true });
  attentionCheckbox.onchange = () => {
    attentionLayer.hidden = !attentionCheckbox.checked;
  };
  const label = h("label", "", attentionCheckbox, "Attention on words");
  const legend = h("div", "lector-legend", label, createColorRamp("less", "more", "var(--amber)"));

  const createTarget = (box: Box, name: string) =>
    Object.assign(createBoxMark(box, "lector-target"), {
      onpointerenter: () => highlightTopic(name),
      onpointerleave: () => highlightTopic(null),
      onclick: () => toggleTopic(name),
    });
  const showSlide = (response: SlideResponse, page: Slide) => {
    slide = response;
    transcript.showPage(page, response.matching_slide);
    setChildren(attentionLayer, ...response.attention_boxes.map(createAttentionMark));
    // The best topic comes last, so that it is on top where targets overlap.
    const topicNames = response.ranked.toReversed().map(({ name }) => name);
    const createTargets = (name: string) =>
      getTopicBoxes(response, name).map((box) => createTarget(box, name));
    setChildren(targetLayer, ...topicNames.flatMap(createTargets));
    legend.style.visibility = response.attention_boxes.length ? "" : "hidden";
    ranking.showTopics(response.ranked);
    highlightTopic(null);
    for (const element of ranking.elements) element.style.visibility = "";
  };
  const hideTopics = () => {
    transcript.element.hidden = true;
    for (const element of [...ranking.elements, legend]) element.style.visibility = "hidden";
  };
  const layers = [attentionLayer, highlightLayer, targetLayer];
  const viewer = new SlideViewer<SlideResponse>(course, rpc, layers, showSlide, hideTopics);
  course.watch(() => void viewer.showCurrentSlide());
  traits.watch(["topic"], () => highlightTopic(null));

  const panel = h("div", "lector-panel", metricsPanel, ...ranking.elements, legend);
  return h("div", "lector-slide-layout", transcript.element, viewer.element, panel);
}

function createAttentionMark({
  box,
  intensity,
}: SlideResponse["attention_boxes"][number]): HTMLElement {
  const element = createBoxMark(box, "lector-attention-mark");
  element.style.opacity = String(0.04 + 0.56 * intensity ** 2);
  return element;
}

function getTopicBoxes(slide: SlideResponse | undefined, name: string | null): Box[] {
  return slide?.topic_boxes.find((topic) => topic.name === name)?.boxes ?? [];
}
