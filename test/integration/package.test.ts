import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { firstOf } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { Qrelay } from '../support/qrelay.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const SOURCES = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'build.js',
  '.gitignore',
  '.npmrc',
  'libs',
  'services',
];
const run = (cwd: string, program: string, ...args: string[]) => promisify(execFile)(program, args, { cwd });
const npm = (cwd: string, ...args: string[]) => run(cwd, 'npm', ...args, '--prefer-offline', '--no-audit', '--no-fund');

// Both work on a copy, since packing builds, and other tests are running the checkout's build.
const WAYS = {
  async tarball(copy: string) {
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    await npm(copy, 'pack');
    return join(
      copy,
      readdirSync(copy).find((name) => name.endsWith('.tgz')),
    );
  },
  async git(copy: string) {
    await run(copy, 'git', 'init', '-q');
    await run(copy, 'git', 'add', '.');
    await run(
      copy,
      'git',
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.org',
      '-c',
      'commit.gpgsign=false',
      'commit',
      '-qm',
      'Copy',
    );
    return `git+file://${copy}`;
  },
};

test.for(firstOf(1, Object.keys(WAYS)))(
  'installed from %s, qrelay replicates outside the checkout',
  { timeout: 400_000 },
  async (way) => {
    const flow = await Flow.create('embedded', 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
    const [copy, user] = ['copy', 'user'].map((name) => join(flow.folder, name));
    for (const name of SOURCES) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    mkdirSync(user);
    writeFileSync(join(user, 'package.json'), '{}');
    await npm(user, 'install', '--allow-git=root', await WAYS[way](copy));

    writeFileSync(
      join(user, 'exit.mts'),
      `import type { Exit } from 'qrelay/exits';
       export const kept: Exit = { row: (row) => row };
       // @ts-expect-error
       export const refused: Exit = { row: () => ({ id: 1 }) };`,
    );
    await run(user, join(ROOT, 'node_modules/.bin/tsc'), '--noEmit', '--strict', '--module', 'nodenext', 'exit.mts');

    const program = join(user, 'node_modules/.bin/qrelay');
    expect((await run(user, program, '--help')).stdout).toContain('replicate');
    const service = new Qrelay(['run'], { program, cwd: flow.folder, env: flow.env });
    onTestFinished(async () => void (await service.kill()));
    await flow.wait();
    await flow.source.query('INSERT INTO t VALUES (2)');
    await flow.expectSame();
  },
);

test.for(['ibm_db', 'node-rdkafka'])('in a clone, npm install %s adds it and may build it', async (name) => {
  const clone = mkdtempSync(join(tmpdir(), 'qrelay-clone-'));
  onTestFinished(() => rmSync(clone, { recursive: true }));
  for (const file of ['package.json', 'package-lock.json', '.npmrc']) cpSync(join(ROOT, file), join(clone, file));
  await npm(clone, 'install', name, '--package-lock-only', '--ignore-scripts');

  const { dependencies, allowScripts } = JSON.parse(readFileSync(join(clone, 'package.json'), 'utf8'));
  expect(dependencies).toHaveProperty(name);
  expect(allowScripts[name]).toBe(true);
});
