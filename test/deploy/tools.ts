import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { TestContext } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { findProgram } from '../servers/binaries.ts';

export const inProject = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const readText = (path: string) => readFileSync(inProject(path), 'utf8');
export const readYaml = (path: string) => parse(readText(path), { merge: true });

export function needs({ skip }: TestContext, program: string): void {
  skip(!findProgram(program), `${program} is not on PATH. .ci/install-tools installs it.`);
}

/** Rejects with all that the program printed. */
export function run(program: string, args: string[], input = ''): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd: inProject('.') }, (error, stdout, stderr) =>
      error ? reject(new Error(stdout + stderr || error.message)) : resolve(stdout),
    );
    // A program that does not read its input may have ended already.
    child.stdin.on('error', () => {}).end(input);
  });
}

export const exampleValues = () => readYaml('helm/examples/values.yaml');

export async function render(values: object) {
  const args = ['template', 'prod', 'helm/qrelay', '--namespace', 'data', '--kube-version', '1.31.0', '--values', '-'];
  const documents = parseAllDocuments(await run('helm', args, JSON.stringify(values)));
  for (const { errors } of documents) if (errors.length > 0) throw errors[0];
  return documents.map((document) => document.toJS()).filter(Boolean);
}

/** The pod of each Deployment, Job and Pod, by its name within the release. */
export function podsOf(manifests) {
  const pods = manifests.filter(({ kind }) => ['Deployment', 'Job', 'Pod'].includes(kind));
  return Object.fromEntries(
    pods.map((one) => [one.metadata.name.replace('prod-qrelay-', ''), one.spec.template ?? one]),
  );
}
