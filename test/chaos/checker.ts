import { setTimeout } from 'node:timers/promises';
import type { TestDatabase } from '../support/database.ts';
import { rowHash, TABLES } from './workload.ts';

const LOOK = `
  BEGIN ISOLATION LEVEL REPEATABLE READ;
  LOCK ledger, ${TABLES} IN ACCESS SHARE MODE;
  SELECT n, (SELECT count(*) FROM ledger) AS entries,
    (SELECT string_agg(source_name, ' ') FROM asn.ibmqrep_targets WHERE state = 'A') AS active,
    ${TABLES.map((table) => `${table} = (SELECT coalesce(sum(${rowHash('r')}), 0) FROM ${table} r) AS ${table}`)}
  FROM ledger ORDER BY n DESC LIMIT 1;
  COMMIT`;

/** Reads the target over and over. Its active tables must always be as the source had them after some transaction. */
export class Checker {
  readonly violations = new Set<string>();
  /** The number of the last transaction seen, and how many different states have been checked. */
  reached = 0;
  states = 0;
  allActive = false;
  private watching = true;
  private readonly loop: Promise<void>;

  constructor(private readonly target: TestDatabase) {
    this.loop = this.watch();
  }

  async stop(): Promise<void> {
    this.watching = false;
    await this.loop;
  }

  private async watch(): Promise<void> {
    for (; this.watching; await setTimeout(400)) {
      // The target may be down, which is no violation.
      const session = await this.target.session().catch(() => undefined);
      const results = await session?.query(LOOK).catch(() => undefined);
      session?.release(!results);
      if (results?.[2].rows[0]) this.judge(results[2].rows[0]);
    }
  }

  private judge(row): void {
    const active = row.active?.split(' ') ?? [];
    this.allActive = active.length === TABLES.length + 1;
    if (!active.includes('ledger')) return;
    const n = Number(row.n);
    if (n < this.reached) this.violations.add(`The target went back from transaction ${this.reached} to ${n}.`);
    if (row.entries !== row.n) this.violations.add(`The target lacks ${n - row.entries} transactions.`);
    for (const table of TABLES.filter((name) => active.includes(name) && row[name] !== 't'))
      this.violations.add(`${table} was in a state that the source never had.`);
    this.states += Number(n !== this.reached);
    this.reached = n;
  }
}
