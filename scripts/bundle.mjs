// Bundles each widget and the JupyterLab plugin, and copies the notebooks into the package.
import { copyFile, mkdir, readdir, readFile, rm } from "node:fs/promises";
import { build } from "esbuild";

const outputDirectory = "lector_widgets/static";
const sharedOptions = { bundle: true, format: "esm", target: "es2022", logLevel: "warning" };

// Widget names on the command line limit the build to those widgets.
const requestedWidgets = process.argv.slice(2);
if (!requestedWidgets.length) await rm(outputDirectory, { recursive: true, force: true });
const widgets = requestedWidgets.length ? requestedWidgets : await readdir("src/widgets");
await build({
  ...sharedOptions,
  entryPoints: widgets.map((name) => ({ in: `src/widgets/${name}/index.ts`, out: name })),
  outdir: outputDirectory,
  minify: true,
});

// Sorted without the suffix, so that the tour comes before its translations.
const stems = (await readdir("notebooks")).flatMap((file) => file.match(/.+(?=\.ipynb$)/) ?? []);
const tutorials = {};
for (const stem of stems.sort()) {
  tutorials[`${stem}.ipynb`] = await readFile(`notebooks/${stem}.ipynb`, "utf8");
}
await build({
  ...sharedOptions,
  entryPoints: { report: "src/report/index.ts" },
  outdir: outputDirectory,
  minify: true,
});
await build({
  ...sharedOptions,
  entryPoints: ["src/lab/index.ts"],
  outdir: "lib",
  packages: "external",
  loader: { ".svg": "text" },
  define: { TUTORIALS: JSON.stringify(tutorials) },
});

await mkdir(`${outputDirectory}/notebooks`, { recursive: true });
for (const name of Object.keys(tutorials)) {
  await copyFile(`notebooks/${name}`, `${outputDirectory}/notebooks/${name}`);
}
