// npm run package -- [--binary PATH] [--target PLATFORM] [--out FILE]
// Makes a .vsix for one platform, with the server inside. --bundle-only writes just out/.
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";

const source = path.dirname(import.meta.dirname);
const { values } = parseArgs({
  options: {
    binary: { type: "string" },
    target: { type: "string", default: `${process.platform}-${process.arch}` },
    out: { type: "string" },
    "bundle-only": { type: "boolean" },
  },
});
const program = values.target.startsWith("win32") ? "countersign.exe" : "countersign";
// npm runs a script in its package's folder, and says where it was itself run.
const given = (file) => file && path.resolve(process.env.INIT_CWD ?? ".", file);

if (values["bundle-only"]) await bundle(source);
else await pack(given(values.binary) ?? path.resolve(source, "../target/release", program), given(values.out) ?? path.join(source, "countersign.vsix"));

async function pack(binary, packagePath) {
  if (!fs.existsSync(binary)) {
    console.error(`error: there is no ${binary}\nhint: run \`cargo build --release\`, or name the program with --binary`);
    process.exit(2);
  }
  const stage = fs.mkdtempSync(path.join(tmpdir(), "countersign-vsix-"));
  try {
    for (const name of ["package.json", "README.md", "media"]) fs.cpSync(path.join(source, name), path.join(stage, name), { recursive: true });
    fs.cpSync(binary, path.join(stage, "bin", program), { dereference: true });
    fs.writeFileSync(path.join(stage, ".vscodeignore"), "");
    await bundle(stage);
    const { createVSIX } = await import("@vscode/vsce");
    await createVSIX({ cwd: stage, packagePath, target: values.target, dependencies: false, allowMissingRepository: true, skipLicense: true });
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

/** Writes the extension as one file, and beside it the licences of the packages inside. */
async function bundle(folder) {
  const { metafile } = await build({
    absWorkingDir: source,
    entryPoints: ["src/extension.ts"],
    outfile: path.join(folder, "out/extension.js"),
    bundle: true,
    minify: true,
    metafile: true,
    platform: "node",
    target: "node20",
    external: ["vscode"],
  });
  const packages = new Set(Object.keys(metafile.inputs).flatMap((file) => file.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const notices = [...packages].map((name) => {
    const licence = fs.readdirSync(path.join(source, name)).find((file) => /^licen[cs]e/i.test(file));
    return `${path.basename(name)}\n\n${fs.readFileSync(path.join(source, name, licence), "utf8")}`;
  });
  fs.writeFileSync(path.join(folder, "out/ThirdPartyNotices.txt"), notices.join("\n\n"));
}
