import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const BUILT = fileURLToPath(new URL('../../dist/services/cli/main.js', import.meta.url));

const running = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});

export interface Launch {
  cwd?: string;
  env?: Record<string, string | undefined>;
  nodeFlags?: string[];
  program?: string;
}

/** The built executable, as a user runs it. */
export class Qrelay {
  stdout = '';
  stderr = '';
  readonly child: ChildProcess;
  /** Null if a signal ended it. */
  readonly exited: Promise<number | null>;

  constructor(args: string[], { cwd, env, nodeFlags = [], program = BUILT }: Launch = {}) {
    this.child = spawn(process.execPath, [...nodeFlags, program, ...args], { cwd, env: { ...process.env, ...env } });
    running.add(this.child);
    this.child.stdout.setEncoding('utf8').on('data', (text) => {
      this.stdout += text;
    });
    this.child.stderr.setEncoding('utf8').on('data', (text) => {
      this.stderr += text;
    });
    this.exited = once(this.child, 'close').then(([code]) => {
      running.delete(this.child);
      return code;
    });
  }

  async result() {
    const code = await this.exited;
    return { code, stdout: this.stdout, stderr: this.stderr, output: this.stdout + this.stderr };
  }

  kill(signal: NodeJS.Signals = 'SIGKILL') {
    this.child.kill(signal);
    return this.exited;
  }

  logged(pattern: RegExp): Promise<RegExpMatchArray> {
    return until(
      () => this.stderr.match(pattern),
      () => `${pattern} in:\n${this.stderr}`,
    );
  }

  async get(path: string): Promise<Response> {
    const [, url] = await this.logged(/"url":"(http:[^"]+)"/);
    return fetch(`${url}${path}`);
  }
}

/** Polls until the check gives something truthy. */
export async function until<T>(
  check: () => T | Promise<T>,
  what: () => string = () => String(check),
  timeoutMs = 45_000,
): Promise<T> {
  for (const deadline = Date.now() + timeoutMs; ; await setTimeout(25)) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what()}`);
  }
}
