import { existsSync, readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

function proc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function processTree(pid: number): number[] {
  return [
    pid,
    ...(proc(pid, `task/${pid}/children`).match(/\d+/g) ?? []).flatMap((child) => processTree(Number(child))),
  ];
}

function cpuSeconds(pids: number[]): number {
  // User and system time, of the process and of the children that it has reaped.
  const ticks = pids.flatMap((pid) =>
    proc(pid, 'stat')
      .replace(/^.*\) /s, '')
      .split(' ')
      .slice(11, 15)
      .map(Number),
  );
  return ticks.reduce((sum, count) => sum + count, 0) / TICKS_PER_SECOND;
}

export interface Usage {
  cpu: Record<string, number>;
  peakMb: Record<string, number>;
}

/** Measures from now until the result is asked for. Only where there is a /proc, and not for containers. */
export function measureUsage(
  servers: Record<string, number | undefined>,
  services: Record<string, number>,
): () => Usage {
  if (!existsSync('/proc/self/stat')) return () => ({ cpu: {}, peakMb: {} });
  const named = Object.entries({ ...servers, ...services }).filter(([, pid]) => pid !== undefined);
  const read = () => named.map(([, pid]) => cpuSeconds(processTree(pid)));
  const before = read();
  return () => ({
    cpu: Object.fromEntries(read().map((seconds, i) => [named[i][0], seconds - before[i]])),
    peakMb: Object.fromEntries(
      Object.entries(services).map(([name, pid]) => [
        name,
        Number(/VmHWM:\s*(\d+)/.exec(proc(pid, 'status'))?.[1]) / 1024,
      ]),
    ),
  });
}
