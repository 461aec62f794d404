import { setTimeout } from 'node:timers/promises';
import { administer, TestDatabase } from '../support/database.ts';
import type { Contender, Entry } from './contenders.ts';
import type { Rig } from './rig.ts';
import { measureUsage, type Usage } from './usage.ts';
import type { Workload } from './workloads.ts';

export interface Run extends Usage {
  seconds: number;
}

export type Results = Map<string, Run[]>;

const LONGEST_RUN_MS = 1_800_000;

/** Polls often enough to time by, and seldom enough to cost next to nothing. */
export async function moment(check: () => unknown, everyMs = 10): Promise<number> {
  for (const deadline = performance.now() + LONGEST_RUN_MS; !(await check()); await setTimeout(everyMs)) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${check}`);
  }
  return performance.now();
}

/** The clock starts when a contender first reads the log, so that neither side is timed on launching its processes. */
export const firstRead = (source: TestDatabase) =>
  moment(() => source.value('SELECT 1 FROM pg_replication_slots WHERE active AND database = current_database()'), 3);

/** Polled inside the server, which costs least. Each COMMIT drops its snapshot, so that dead rows can be pruned. */
export async function finished(target: TestDatabase): Promise<number> {
  await target.query(`DO $$ BEGIN
    FOR i IN 1..${LONGEST_RUN_MS / 5} LOOP EXIT WHEN EXISTS (SELECT FROM finish_line); COMMIT; PERFORM pg_sleep(0.005); END LOOP; END $$`);
  return performance.now();
}

export async function seeded(server: TestDatabase['server'], schema: string): Promise<TestDatabase> {
  const database = await TestDatabase.create(server);
  await database.each(schema, 'CREATE TABLE finish_line (id int PRIMARY KEY)', 'VACUUM (FREEZE, ANALYZE)');
  return database;
}

export async function writeBacklog(
  { seed }: Rig,
  source: TestDatabase,
  { transactions, transaction }: Workload,
): Promise<void> {
  const session = await source.session();
  await session.query(`SET synchronous_commit = off; SELECT setseed(1.0 / (1 + ${seed}))`);
  await session.query(
    `DO $work$ DECLARE a int; b int; c int; d int; BEGIN FOR i IN 1..${transactions} LOOP ${transaction}; COMMIT; END LOOP; END $work$`,
  );
  session.release(true);
  await source.each('INSERT INTO finish_line VALUES (1)', 'VACUUM (ANALYZE)', 'CHECKPOINT');
}

/** Compares tables by count and checksum, asking the source only once for each. */
export function rowChecker(source: TestDatabase) {
  const expected = new Map<string, string>();
  return async (target: TestDatabase, { name, comparedWhere = {}, compared = {} }: Contender) => {
    for (const table of await source.column("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")) {
      const own = `SELECT * FROM ${table} WHERE ${comparedWhere[table] ?? true}`;
      const [rows, copied] = (compared[table] ?? [own, own]).map((query) => `(${query})`);
      if (!expected.has(rows)) expected.set(rows, await source.digest(rows));
      const found = await target.digest(copied);
      if (found !== expected.get(rows))
        throw new Error(`${name}: ${table} has ${found}, and the source ${expected.get(rows)}.`);
    }
  };
}

/** Every contender, once for each run, taking turns. */
export function lineUp<C extends { name: string }>({ runs, only = '' }: Rig, contenders: C[]): C[] {
  return Array.from({ length: runs }, () => contenders.filter(({ name }) => new RegExp(only, 'i').test(name))).flat();
}

export function record(results: Results, name: string, run: Run): void {
  results.set(name, [...(results.get(name) ?? []), run]);
}

/** Each run has its own slot and its own copy of the target, all made before the one backlog that they drain in turn. */
export async function race(rig: Rig, workload: Workload, contenders: Contender[]): Promise<Results> {
  const [source, template] = await Promise.all([
    seeded(rig.source.address, workload.schema),
    seeded(rig.target.address, workload.schema),
  ]);
  await template.close();
  const entries: { contender: Contender; target: TestDatabase; entry: Entry }[] = [];
  for (const contender of lineUp(rig, contenders)) {
    const target = await TestDatabase.create(rig.target.address, `TEMPLATE ${template.name}`);
    if (contender.alterTarget) await target.query(contender.alterTarget);
    entries.push({ contender, target, entry: await contender.subscribe(rig, source, target) });
  }
  await writeBacklog(rig, source, workload);

  const results: Results = new Map();
  const checkRows = rowChecker(source);
  for (const { contender, target, entry } of entries) {
    await target.each(
      'CREATE EXTENSION pg_prewarm',
      "SELECT pg_prewarm(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')",
      'CHECKPOINT',
    );
    const services = await entry.start();
    const startedAt = await firstRead(source);
    const usage = measureUsage(rig.pids(), services);
    const endedAt = await finished(target);
    record(results, contender.name, { seconds: (endedAt - startedAt) / 1000, ...usage() });
    await entry.finish();
    await checkRows(target, contender);
    await target.drop();
  }
  await source.drop();
  await administer(rig.target.address, `DROP DATABASE ${template.name}`);
  return results;
}
