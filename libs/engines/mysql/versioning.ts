import { setTimeout } from 'node:timers/promises';
import sql from 'sql-template-tag';
import { formatTableName, type Table, type TableName } from '../../model/table.ts';
import { VERSION_NODE, VERSION_TIME } from '../../model/versions.ts';
import { runDefinitions } from '../definitions.ts';
import { type Database, DatabaseError, type Step } from '../engine.ts';
import type { PeerTable, Versioning } from '../versioning.ts';
import { APPLY_VARIABLE, type MyColumn } from './catalog.ts';
import { qualified, quote } from './dialect.ts';

const [TIME, NODE] = [quote(VERSION_TIME), quote(VERSION_NODE)];
const EVENTS = { bi: 'BEFORE INSERT', bu: 'BEFORE UPDATE', au: 'AFTER UPDATE', ad: 'AFTER DELETE' };
const LOCK_WAIT_TIMEOUT_TRIES = 60;

const triggerName = (tombstones: TableName, event: string) => ({ ...tombstones, name: `${tombstones.name}_${event}` });

export class MyVersioning implements Versioning {
  constructor(private readonly db: Database) {}

  async plan(peer: PeerTable): Promise<Step[]> {
    const { table, key, tombstones, firstNode } = peer;
    const name = qualified(table);
    const stored = await this.db.query(sql`
      SELECT trigger_name, action_statement FROM information_schema.triggers
      WHERE event_object_schema = ${table.schema} AND event_object_table = ${table.name}`);
    const keys = key.map(quote).join(', ');
    const has = (column: string) => table.columns.find((one) => one.name === column);
    // Invisible, so that an INSERT which names no columns goes on working.
    const columns = [
      [VERSION_TIME, "datetime(6) NOT NULL INVISIBLE DEFAULT '1970-01-01'"],
      [VERSION_NODE, `smallint NOT NULL INVISIBLE DEFAULT ${firstNode}`],
    ].flatMap(([column, type]) =>
      has(column!)?.hasDefault ? [] : `${has(column!) ? 'MODIFY' : 'ADD'} ${quote(column!)} ${type}`,
    );
    const statements = columns.length > 0 ? [`ALTER TABLE ${name} ${columns.join(', ')}`] : [];
    if (!(await this.db.describe([tombstones]))[0]) {
      const keyed = key.map((one) => {
        const { declared, collation } = has(one) as MyColumn;
        return `${quote(one)} ${declared}${collation ? ` COLLATE ${collation}` : ''} NOT NULL`;
      });
      statements.push(
        `CREATE TABLE ${qualified(tombstones)} (${keyed.join(', ')}, ${TIME} datetime(6), ${NODE} smallint, PRIMARY KEY (${keys})) ENGINE=InnoDB`,
      );
    }
    for (const [event, body] of Object.entries(triggerBodies(peer))) {
      const trigger = triggerName(tombstones, event);
      const known = stored.find((row) => row.trigger_name === trigger.name);
      if (known?.action_statement === body) continue;
      if (known) statements.push(`DROP TRIGGER ${qualified(trigger)}`);
      statements.push(
        `CREATE TRIGGER ${qualified(trigger)} ${EVENTS[event as keyof typeof EVENTS]} ON ${name} FOR EACH ROW ${body}`,
      );
    }
    return statements.length === 0
      ? []
      : [this.step(`Give the rows of ${formatTableName(table)} versions and tombstones`, statements)];
  }

  planRemoval(table: Table | undefined, tombstones: TableName): Step[] {
    const columns = table?.columns.filter(({ name }) => name === VERSION_TIME || name === VERSION_NODE) ?? [];
    const statements = [
      ...Object.keys(EVENTS).map((event) => `DROP TRIGGER IF EXISTS ${qualified(triggerName(tombstones, event))}`),
      `DROP TABLE IF EXISTS ${qualified(tombstones)}`,
      ...(columns.length > 0
        ? [`ALTER TABLE ${qualified(table!)} ${columns.map(({ name }) => `DROP ${quote(name)}`).join(', ')}`]
        : []),
    ];
    return [this.step(`Remove the versions and tombstones of ${formatTableName(table ?? tombstones)}`, statements)];
  }

  /** A waiting ALTER holds up every statement behind it, so each asks briefly and often. */
  private step(summary: string, statements: string[]): Step {
    const run = async (statement: string, tries: number): Promise<void> =>
      runDefinitions(this.db, ['SET lock_wait_timeout = 1', statement]).catch(async (error) => {
        if (!(error instanceof DatabaseError && error.transient) || tries === 0) throw error;
        await setTimeout(500);
        await run(statement, tries - 1);
      });
    return {
      summary,
      sql: statements,
      run: async () => {
        for (const statement of statements) await run(statement, LOCK_WAIT_TIMEOUT_TRIES);
        await runDefinitions(this.db, ['SET lock_wait_timeout = DEFAULT']);
      },
    };
  }
}

function triggerBodies({ table, key, tombstones, node }: PeerTable): Record<keyof typeof EVENTS, string> {
  const gone = qualified(tombstones);
  const past = (time: string) => `${time} + INTERVAL 1 MICROSECOND`;
  const hasKey = key.map((name) => `g.${quote(name)} = NEW.${quote(name)}`).join(' AND ');
  const pastThatIn = (where: string) =>
    `COALESCE((SELECT ${past(`g.${TIME}`)} FROM ${where} g WHERE ${hasKey}), UTC_TIMESTAMP(6))`;
  const stamp = (earlier: string) =>
    `SET NEW.${TIME} = GREATEST(UTC_TIMESTAMP(6), ${earlier}, ${pastThatIn(gone)}), NEW.${NODE} = ${node};`;
  const bury = (time: string) =>
    `INSERT INTO ${gone} VALUES (${key.map((name) => `OLD.${quote(name)}`).join(', ')}, ${time}, ${node})
      ON DUPLICATE KEY UPDATE ${NODE} = IF(${time} > ${TIME}, ${node}, ${NODE}), ${TIME} = GREATEST(${time}, ${TIME});`;
  const local = (body: string, condition = '') => `IF ${APPLY_VARIABLE} IS NULL${condition} THEN ${body} END IF`;
  const keepsKey = key.map((name) => `OLD.${quote(name)} = NEW.${quote(name)}`).join(' AND ');
  return {
    // REPLACE deletes the row that has the key only after this.
    bi: local(stamp(pastThatIn(qualified(table)))),
    bu: local(stamp(past(`OLD.${TIME}`))),
    au: local(bury(`NEW.${TIME}`), ` AND NOT (${keepsKey})`),
    ad: local(bury(`GREATEST(UTC_TIMESTAMP(6), ${past(`OLD.${TIME}`)})`)),
  };
}
