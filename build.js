// Node spends longer on finding and linking hundreds of small modules than a short command spends on its work.
import { rmSync } from 'node:fs';
import { build } from 'esbuild';

const outdir = 'dist/services/cli';

rmSync('dist/services', { recursive: true, force: true });
await build({
  // All land in one folder, where a thread or a child process is found beside the code that starts it.
  entryPoints: [
    'services/cli/main.ts',
    'services/apply/agent-thread.ts',
    'libs/engines/db2/driver-process.ts',
    'libs/engines/registry.ts',
  ],
  entryNames: '[name]',
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
  logLevel: 'warning',
});
