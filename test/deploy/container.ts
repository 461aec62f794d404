import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFailed, onTestFinished } from 'vitest';
import { Qrelay } from '../support/qrelay.ts';
import { readText } from './tools.ts';

const lastStage = readText('deploy/Dockerfile')
  .split(/^FROM /m)
  .at(-1);
const instruction = (name: string) => lastStage.match(new RegExp(`^${name} (.*)`, 'm'))[1];

export const IMAGE = {
  env: Object.fromEntries(
    instruction('ENV')
      .split(' ')
      .map((pair) => pair.split('=')),
  ),
  workdir: instruction('WORKDIR'),
  entrypoint: JSON.parse(instruction('ENTRYPOINT')),
};

/**
 * Runs what a container of the image would, as a local process. A temporary folder stands for its root, and it listens on
 * a free loopback port. `files` is all that is mounted, by path.
 */
export function startContainer(args: string[], env: Record<string, string>, files: Record<string, string>): Qrelay {
  expect(IMAGE.entrypoint.at(-1)).toBe('qrelay');
  const root = mkdtempSync(join(tmpdir(), 'qrelay-container-'));
  mkdirSync(join(root, 'tmp'));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text.replaceAll('=/etc/', `=${root}/etc/`));
  }
  const local = { QRELAY_HOST: '127.0.0.1', QRELAY_PORT: '0', TMPDIR: join(root, 'tmp') };
  const container = new Qrelay(args, { cwd: join(root, IMAGE.workdir), env: { ...IMAGE.env, ...env, ...local } });
  onTestFailed(() => console.error(`${args.join(' ')}:\n${container.stderr.slice(-3000)}`));
  onTestFinished(async () => {
    await container.kill();
    rmSync(root, { recursive: true });
  });
  return container;
}

/** Starts a rendered pod as the kubelet would. `secrets` has each existing Secret's data. */
export function startPod({ spec }, manifests, secrets: Record<string, Record<string, string>>) {
  const [{ command, args, env, volumeMounts, ports, ...container }] = spec.containers;
  expect(command).toBeUndefined();
  const files = volumeMounts.flatMap(({ name, mountPath }) => {
    const { configMap, secret } = spec.volumes.find((volume) => volume.name === name);
    const found = manifests.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === configMap?.name);
    const data = configMap ? found.data : secret ? secrets[secret.secretName] : {};
    return Object.entries(data).map(([key, text]) => [join(mountPath, key), text]);
  });
  const variables = env.map(({ name, value, valueFrom }) => [
    name,
    value?.replaceAll('$$', '$') ?? secrets[valueFrom.secretKeyRef.name][valueFrom.secretKeyRef.key],
  ]);
  const process = startContainer(args, Object.fromEntries(variables), Object.fromEntries(files));
  return Object.assign(process, {
    async passes(probe: 'startupProbe' | 'livenessProbe' | 'readinessProbe'): Promise<boolean> {
      const { path, port } = container[probe].httpGet;
      expect(String(ports.find(({ name }) => name === port).containerPort)).toBe(IMAGE.env.QRELAY_PORT);
      return (await process.get(path)).ok;
    },
  });
}

export async function expectSuccess(container: Qrelay): Promise<void> {
  const { code, output } = await container.result();
  expect(code, output).toBe(0);
}
