import { copyBuffer } from "../../core/rpc-client";
import { type CourseResponse, type HistoryResponse, SKILL_KINDS, type SkillKind } from "./types";

const HISTORY_COLUMN_COUNT = 6;

export interface Belief {
  mean: number;
  sd: number;
  /** The number of events behind the estimate. */
  eventCount: number;
}

/** The model's beliefs about one student, by topic, after each of the student's events. */
export class LearnerHistory {
  readonly unreadCounts: Uint32Array;
  private readonly history: Float32Array;
  private readonly quartiles: Float32Array;
  /** The offsets of each topic's rows in `history`. */
  private readonly offsetsByTopic = new Map<number, number[]>();

  constructor(
    readonly course: CourseResponse,
    response: HistoryResponse,
  ) {
    this.unreadCounts = new Uint32Array(copyBuffer(response.unread));
    this.history = new Float32Array(copyBuffer(response.history));
    this.quartiles = new Float32Array(copyBuffer(course.quartiles));
    for (let offset = 0; offset < this.history.length; offset += HISTORY_COLUMN_COUNT) {
      const topic = this.history[offset + 1] as number;
      if (!this.offsetsByTopic.has(topic)) this.offsetsByTopic.set(topic, []);
      this.offsetsByTopic.get(topic)?.push(offset);
    }
  }

  getBelief(topic: number, kind: SkillKind, moment: number | null = null): Belief {
    const isPast = (offset: number) => (this.history[offset] as number) < (moment ?? Infinity);
    const pastOffsets = (this.offsetsByTopic.get(topic) ?? []).filter(isPast);
    const lastOffset = pastOffsets.at(-1);
    if (lastOffset === undefined) return { ...this.course.scales[kind], eventCount: 0 };
    const meanColumn = 2 + 2 * SKILL_KINDS.indexOf(kind);
    const [mean = 0, sd = 0] = this.history.subarray(lastOffset + meanColumn);
    return { mean, sd, eventCount: pastOffsets.length };
  }

  /** Return the class's three quartiles, or null if too few students have seen the topic. */
  getClassQuartiles(topic: number, kind: SkillKind): [number, number, number] | null {
    const offset = 3 * (SKILL_KINDS.length * topic + SKILL_KINDS.indexOf(kind));
    const [low = NaN, median = NaN, high = NaN] = this.quartiles.subarray(offset);
    return Number.isNaN(median) ? null : [low, median, high];
  }
}
