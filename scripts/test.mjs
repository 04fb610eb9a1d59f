// Bundles tests/typescript/*.test.ts, whose imports Node cannot resolve, and runs `node --test`.
import { spawnSync } from "node:child_process";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";

const outputDirectory = await mkdtemp(join(tmpdir(), "lector-tests-"));
try {
  await build({
    entryPoints: ["tests/typescript/*.test.ts"],
    outdir: outputDirectory,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    format: "esm",
    platform: "node",
    sourcemap: "inline",
    logLevel: "warning",
  });
  const files = (await readdir(outputDirectory)).map((name) => join(outputDirectory, name));
  const options = ["--enable-source-maps", "--test", ...process.argv.slice(2)];
  const { status } = spawnSync(process.execPath, [...options, ...files], { stdio: "inherit" });
  process.exitCode = status ?? 1;
} finally {
  await rm(outputDirectory, { recursive: true });
}
