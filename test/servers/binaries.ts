import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export const isRoot = process.getuid?.() === 0;

export function findProgram(name: string, alsoIn: string[] = []): string | undefined {
  return [...alsoIn, ...(process.env.PATH ?? '').split(delimiter)].map((dir) => join(dir, name)).find(existsSync);
}

/** The `bin` folders under a folder of versions, newest first. */
export function versionedBins(parent: string): string[] {
  const versions = existsSync(parent) ? readdirSync(parent) : [];
  return versions
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((version) => join(parent, version, 'bin'));
}

const succeeds = (program: string, ...args: string[]) =>
  spawnSync(program, args, { stdio: 'ignore', timeout: 10_000 }).status === 0;

export const hasDocker = () => succeeds('docker', 'info');

/** Returns false where there is no apt, or no right to use it. */
export function installPackages(...packages: string[]): boolean {
  if (!findProgram('apt-get') || !(isRoot || succeeds('sudo', '-n', 'true'))) return false;
  console.error(`Installing ${packages.join(', ')} with apt-get.`);
  const apt = (...args: string[]) => {
    const [program, ...rest] = [
      ...(isRoot ? [] : ['sudo']),
      'env',
      'DEBIAN_FRONTEND=noninteractive',
      'apt-get',
      '-qq',
      ...args,
    ];
    execFileSync(program, rest, { stdio: ['ignore', 'ignore', 'inherit'] });
  };
  apt('update');
  apt('install', '-y', '--no-install-recommends', ...packages);
  return true;
}

/** The program's path, or 'docker' to use an image instead. Installs it as a last resort. */
export function obtain(find: () => string | undefined, debianPackage: string): string {
  const found = find() ?? (hasDocker() ? 'docker' : installPackages(debianPackage) ? find() : undefined);
  if (!found) throw new Error(`Install ${debianPackage} or Docker, then run this again.`);
  return found;
}
