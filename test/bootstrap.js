// Makes a fresh clone ready to run: installs the packages if they are missing, and builds.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules/.package-lock.json')) run('npm ci --include=dev --ignore-scripts --no-audit --no-fund');
run('npm run --silent build');
