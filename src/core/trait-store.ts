import type { AnyModel } from "@anywidget/types";

/** Typed access to a widget's traits. Listeners are removed when `signal` aborts. */
export class TraitStore<T extends object> {
  constructor(
    private readonly model: AnyModel<T>,
    readonly signal: AbortSignal,
  ) {}

  get<K extends keyof T>(name: K): T[K] {
    return this.model.get(name);
  }

  /** Whether the widget is in a saved report, which has no kernel to compute new responses. */
  get isReport(): boolean {
    return Boolean(this.model.get("_is_report" as keyof T));
  }

  /** Set traits, and send them to Python in one message. */
  set(changes: Partial<T>): void {
    for (const name of Object.keys(changes) as (keyof T)[]) {
      this.model.set(name, changes[name] as T[keyof T]);
    }
    this.model.save_changes();
  }

  /** Call `listener` immediately, and once after each batch of changes to the traits `names`. */
  watch(names: (keyof T & string)[], listener: () => void): void {
    let isScheduled = false;
    const schedule = () => {
      if (isScheduled) return;
      isScheduled = true;
      queueMicrotask(() => {
        isScheduled = false;
        listener();
      });
    };
    for (const name of names) {
      this.model.on(`change:${name}`, schedule);
      this.signal.addEventListener("abort", () => this.model.off(`change:${name}`, schedule));
    }
    listener();
  }
}
