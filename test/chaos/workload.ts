import { setTimeout } from 'node:timers/promises';
import type { TestDatabase } from '../support/database.ts';
import { seededIntegers } from '../support/random.ts';

export const TABLES = ['accounts', 'seats', 'parents', 'children', 'documents', 'notes', 'bulk'];
export const ACCOUNTS = 200;
export const OPENING_BALANCE = 1000;

export const rowHash = (row: string) => `hashtextextended(${row}::text, 0)::numeric`;

/**
 * Every transaction ends by adding a row to `ledger`, with the next number and a checksum of each table as it then
 * stands. So any state of the target can be told from a past state of the source by looking at the target alone.
 */
export const SCHEMA = `
  CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
  CREATE TABLE seats (id int PRIMARY KEY, holder text NOT NULL UNIQUE);
  CREATE TABLE parents (id bigint PRIMARY KEY, name text);
  CREATE TABLE children (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, parent bigint NOT NULL REFERENCES parents ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE TABLE documents (id int PRIMARY KEY, hits int, body text);
  CREATE TABLE notes (topic int, word text);
  CREATE TABLE bulk (id int PRIMARY KEY, round int, filler text);
  CREATE TABLE ledger (n bigint PRIMARY KEY, ${TABLES.map((table) => `${table} numeric`)});
  INSERT INTO accounts SELECT g, ${OPENING_BALANCE} FROM generate_series(1, ${ACCOUNTS}) g;
  INSERT INTO seats SELECT g, 'holder ' || g FROM generate_series(1, 30) g;
  INSERT INTO documents SELECT g, 0, '' FROM generate_series(1, 5) g;
  INSERT INTO bulk SELECT g, 0, md5(g::text) FROM generate_series(1, 20000) g;
  INSERT INTO ledger SELECT 1, ${TABLES.map((table) => `(SELECT coalesce(sum(${rowHash('r')}), 0) FROM ${table} r)`)};

  CREATE FUNCTION moved(text) RETURNS numeric LANGUAGE sql AS $$ SELECT coalesce(nullif(current_setting('moved.' || $1, true), ''), '0')::numeric $$;
  CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM set_config('moved.' || TG_TABLE_NAME, (moved(TG_TABLE_NAME)
      + CASE TG_OP WHEN 'DELETE' THEN 0 ELSE ${rowHash('new')} END - CASE TG_OP WHEN 'INSERT' THEN 0 ELSE ${rowHash('old')} END)::text, true);
    RETURN NULL;
  END $$;
  ${TABLES.map((table) => `CREATE TRIGGER tally AFTER INSERT OR UPDATE OR DELETE ON ${table} FOR EACH ROW EXECUTE FUNCTION tally()`).join(';')}`;

const SEAL = `SELECT pg_advisory_xact_lock(1);
  INSERT INTO ledger SELECT n + 1, ${TABLES.map((table) => `${table} + moved('${table}')`)} FROM ledger ORDER BY n DESC LIMIT 1`;

function transactions(below: (bound: number) => number): [weight: number, make: () => string][] {
  const one = (count: number) => 1 + below(count);
  const transfer = () => {
    const [amount, from] = [one(50), one(ACCOUNTS - 1)];
    return `UPDATE accounts SET balance = balance - ${amount} WHERE id = ${from};
            UPDATE accounts SET balance = balance + ${amount} WHERE id = ${from + one(ACCOUNTS - from)}`;
  };
  const swap = (a: number, b: number) => `DO $$ DECLARE first text; second text; BEGIN
    SELECT holder INTO first FROM seats WHERE id = ${a} FOR UPDATE; SELECT holder INTO second FROM seats WHERE id = ${b} FOR UPDATE;
    UPDATE seats SET holder = 'moving ${a}' WHERE id = ${a}; UPDATE seats SET holder = first WHERE id = ${b}; UPDATE seats SET holder = second WHERE id = ${a};
    END $$`;
  const family = (id: number) =>
    `INSERT INTO parents VALUES (${id}, 'p') ON CONFLICT DO NOTHING; INSERT INTO children (parent) SELECT ${id} FROM generate_series(1, 3)`;
  return [
    [300, transfer],
    [80, () => swap(one(15), 15 + one(15))],
    [100, () => family(one(60))],
    [60, () => `UPDATE parents SET id = ${one(60)} WHERE id = ${one(60)}`],
    [80, () => `DELETE FROM parents WHERE id = ${one(60)}`],
    [
      80,
      () =>
        `${transfer()}; SAVEPOINT s; UPDATE accounts SET balance = 0 WHERE id = ${ACCOUNTS}; DELETE FROM notes; ROLLBACK TO s`,
    ],
    [30, () => `${transfer()}; SELECT 1 / 0`],
    [100, () => `INSERT INTO notes SELECT ${one(5)}, nullif('${below(3)}', '0') FROM generate_series(1, 2)`],
    [60, () => `UPDATE notes SET topic = ${one(5)} WHERE ctid = (SELECT ctid FROM notes LIMIT 1 OFFSET ${below(10)})`],
    [40, () => `DELETE FROM notes WHERE topic = ${one(5)}`],
    [50, () => `UPDATE documents SET hits = hits + 1 WHERE id = ${one(5)}`],
    [
      10,
      () =>
        `UPDATE documents SET body = (SELECT string_agg(md5(g || '${below(1e6)}'), '') FROM generate_series(1, ${one(5000)}) g) WHERE id = ${one(5)}`,
    ],
    [2, () => `UPDATE bulk SET round = round + 1 WHERE id % 4 = ${below(4)}`],
  ];
}

/** Three sessions write until they are stopped. A transaction that fails, as some are meant to, leaves no trace. */
export function startWorkload(source: TestDatabase, seed: number) {
  let writing = true;
  const write = async (session: number) => {
    const below = seededIntegers(seed * 10 + session);
    const choices = transactions(below).flatMap(([weight, make]) => Array.from({ length: weight }, () => make));
    for (; writing; await setTimeout(20 + below(120)))
      await source.query(`${choices[below(choices.length)]()}; ${SEAL}`).catch(() => {});
  };
  const sessions = Promise.all([1, 2, 3].map(write));
  return {
    async stop() {
      writing = false;
      await sessions;
    },
  };
}
