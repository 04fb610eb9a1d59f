// The notebook is written to the course's directory, so its code contains no path.
const CELLS: [type: "markdown" | "code", source: string][] = [
  [
    "markdown",
    "# This course in Lector\n\n" +
      "Choose **Run → Run All Cells**. The first cell reads the folder that this notebook is in, " +
      "and says what it found and what each analysis still needs.",
  ],
  ["code", 'import lector_widgets as lw\n\ncourse = lw.read_course(".")\ncourse'],
  ["markdown", "## Explore\n\nEvery view that the files allow, with one shared selection."],
  ["code", "dashboard = course.explore()\ndashboard"],
  [
    "markdown",
    "## Go further\n\n" +
      "Each result is a pandas table, or has one. Try these in the cell below.\n\n" +
      "| Code | What it gives | What it needs |\n|:--|:--|:--|\n" +
      "| `course.topics.keyphrases(5)` | Each slide's keyphrases | Decks |\n" +
      "| `course.logs.activity()` | What each student did | Logs |\n" +
      "| `course.preferences()` | Which topics each student read | Decks and logs |\n" +
      "| `course.risk` | Who may need help | Logs and grades |\n" +
      "| `course.highlights` | Who marked what | Decks and highlights |",
  ],
  ["code", ""],
];

/** Return the JSON of a notebook that opens the course in its own directory. */
export function createStarterNotebook(kernel: { name: string; display_name: string }): string {
  const cells = CELLS.map(([cell_type, source], i) => ({
    cell_type,
    id: `cell-${i}`,
    metadata: {},
    source,
    ...(cell_type === "code" && { execution_count: null, outputs: [] }),
  }));
  const metadata = { kernelspec: { ...kernel, language: "python" } };
  return JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 5 }, null, 1);
}
