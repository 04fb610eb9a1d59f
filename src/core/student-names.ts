/** Any `TraitStore`: every view has the trait `_student_names`, which a report empties by default. */
interface NameStore {
  get(name: never): unknown;
}

const labelsByNames = new WeakMap<object, Map<string, string>>();

/** Return the text that displays a student: the name, or the id if there is none. */
export function getStudentLabel(traits: NameStore, id: string): string {
  const names = traits.get("_student_names" as never) as Record<string, string> | undefined;
  if (!names) return id;
  const labels = labelsByNames.get(names) ?? createLabels(names);
  labelsByNames.set(names, labels);
  return labels.get(id) ?? id;
}

/** Return whether a student's name or id contains `query`, ignoring case and accents. */
export function matchesStudent(traits: NameStore, id: string, query: string): boolean {
  const key = foldText(query.trim());
  return [id, getStudentLabel(traits, id)].some((text) => foldText(text).includes(key));
}

/** Append the id to each name that several students share. */
function createLabels(names: Record<string, string>): Map<string, string> {
  const counts = new Map<string, number>();
  for (const name of Object.values(names)) counts.set(name, (counts.get(name) ?? 0) + 1);
  const formatLabel = (id: string, name: string) =>
    counts.get(name) === 1 ? name : `${name} (${id})`;
  return new Map(Object.entries(names).map(([id, name]) => [id, formatLabel(id, name)]));
}

function foldText(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
}
