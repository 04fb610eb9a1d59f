import type { ChildStore, ChildTraits, Store, Traits } from "./types";

export interface TraitBinding<V> {
  parentTraits: (keyof Traits)[];
  childTraits: (keyof ChildTraits)[];
  readChild(): V;
  /** Return the part of the shared value that the child can show, or undefined for no change. */
  computeChildValue(): V | undefined;
  writeChild(value: V): void;
  /** Propagate a value that was chosen in the child. */
  writeParent(value: V): void;
}

/** Bind a child's traits to the dashboard's. Values written to the child do not propagate back. */
export function bindTraits<V>(traits: Store, child: ChildStore, binding: TraitBinding<V>): void {
  const serializeChild = () => JSON.stringify(binding.readChild());
  let lastValue = serializeChild();
  traits.watch(binding.parentTraits, () => {
    const value = binding.computeChildValue();
    if (value === undefined || JSON.stringify(value) === serializeChild()) return;
    binding.writeChild(value);
    lastValue = serializeChild();
  });
  child.watch(binding.childTraits, () => {
    if (lastValue === serializeChild()) return;
    lastValue = serializeChild();
    binding.writeParent(binding.readChild());
  });
}
