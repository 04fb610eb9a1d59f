/** The traits of a widget that can be filtered by student. */
export interface SelectionTraits {
  selected: string[];
  _students: string[];
}

type SelectionStore = { get(name: keyof SelectionTraits): string[] };
type StudentStore = { get(name: "student"): string | null };

/** Return the indices in `_students` of the selected students, or all if none is selected. */
export function getIncludedIndices(traits: SelectionStore): number[] {
  const selected = new Set(traits.get("selected"));
  return traits.get("_students").flatMap((id, i) => (!selected.size || selected.has(id) ? i : []));
}

/** Return `getIncludedIndices`, plus the index of `student` if that student is not selected. */
export function getListedIndices(traits: SelectionStore & StudentStore): number[] {
  const indices = getIncludedIndices(traits);
  const chosenIndex = traits.get("_students").indexOf(traits.get("student") ?? "");
  if (chosenIndex < 0 || indices.includes(chosenIndex)) return indices;
  return [...indices, chosenIndex].sort((a, b) => a - b);
}
