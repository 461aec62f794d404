// Node spends longer on finding and linking hundreds of small modules than a short command spends on its work.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const outdir = 'dist/services/cli';

/** These find files of their own at run time. */
const UNBUNDLED = ['oracledb', 'bullmq', 'ioredis', 'jsonc-parser', 'pg-native'];

/** Zod's messages in sixty languages are half its size. English is imported by itself. */
const englishOnly = {
  name: 'english-only',
  setup: ({ onLoad }) => onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export {}' })),
};

rmSync('dist/services', { recursive: true, force: true });
const { metafile } = await build({
  // All land in one folder, where a thread or a child process is found beside the code that starts it.
  entryPoints: [
    'services/cli/main.ts',
    'services/apply/agent-thread.ts',
    'libs/engines/db2/driver-process.ts',
    // The tests call these without a process of their own.
    'libs/engines/registry.ts',
    'libs/config/read-file.ts',
    'libs/operations/scripted.ts',
    'libs/operations/wait.ts',
  ],
  entryNames: '[name]',
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: UNBUNDLED,
  // CommonJS packages load Node's own modules with it.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  // As in Node 22. Without it, pg loads all of `fetch` to find out where it runs.
  define: { navigator: JSON.stringify({ userAgent: 'Node.js' }) },
  plugins: [englishOnly],
  metafile: true,
  logLevel: 'warning',
});

// The packages' licences ask that their text go with each copy.
const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@.+?\/)?[^/]+/.exec(path) ?? []),
);
const notices = [...packages].map((folder) => {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const { name, version, license } = JSON.parse(read('package.json'));
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`# ${name} ${version} (${license})`, ...texts.map(read)].join('\n\n');
});
writeFileSync(join(outdir, 'THIRD-PARTY-LICENSES.txt'), notices.sort().join('\n\n'));

copyFileSync('libs/reshape/exit-types.ts', 'dist/exits.d.ts');
