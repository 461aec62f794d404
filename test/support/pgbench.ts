import { once } from 'node:events';
import { spawnTool } from '../servers/postgres.ts';
import type { TestDatabase } from './database.ts';

export const PGBENCH_TABLES = ['pgbench_accounts', 'pgbench_tellers', 'pgbench_branches', 'pgbench_history'];

/** Runs TPC-B until stopped. The time limit only bounds a run whose test has died. */
export function startPgbench(source: TestDatabase, perSecond: number) {
  const child = spawnTool(source.server, 'pgbench', source.name, [
    '-n',
    '-c',
    '3',
    '-T',
    '200',
    '-R',
    String(perSecond),
  ]);
  const exited = once(child, 'exit');
  return {
    async stop() {
      await source.query(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'pgbench' AND datname = current_database()",
      );
      child.kill();
      await exited;
    },
  };
}

/** Reads the target over and over. Every TPC-B transaction adds the same amount to all four tables. */
export function watchSums(target: TestDatabase) {
  const seen = { states: new Set<string>(), disagreements: [] as string[] };
  let watching = true;
  const loop = (async () => {
    while (watching) {
      const sums = await target
        .value(`SELECT concat_ws(' ', (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
                  (SELECT sum(bbalance) FROM pgbench_branches), (SELECT coalesce(sum(delta), 0) FROM pgbench_history))`)
        .catch(() => undefined);
      if (sums) seen.states.add(sums);
      if (sums && new Set(sums.split(' ')).size > 1) seen.disagreements.push(sums);
      await new Promise((resolve) => setTimeout(resolve, 30));
    }
  })();
  return {
    async stop() {
      watching = false;
      await loop;
      return seen;
    },
  };
}
