import sql from 'sql-template-tag';
import { formatTableName, type Table, type TableName } from '../../model/table.ts';
import { VERSION_NODE, VERSION_TIME } from '../../model/versions.ts';
import type { Step } from '../engine.ts';
import type { PeerTable, Versioning } from '../versioning.ts';
import type { PgColumn } from './catalog.ts';
import type { PgDatabase } from './database.ts';
import { gentleStep } from './ddl.ts';
import { literal, qualified, quote } from './dialect.ts';

/** Apply sets this, for roles that may not switch triggers off. */
export const APPLY_SETTING = 'qrelay.apply';

const [TIME, NODE] = [quote(VERSION_TIME), quote(VERSION_NODE)];
const TICK = "interval '1 microsecond'";
const IS_LOCAL = `WHEN (current_setting('${APPLY_SETTING}', true) IS DISTINCT FROM 'on')`;
/** Triggers fire in the order of their names, and this must see the key as the others leave it. */
const STAMP = quote('~qrelay_version');
const BURY = quote('~qrelay_tombstone');

export class PgVersioning implements Versioning {
  constructor(private readonly db: PgDatabase) {}

  async plan(peer: PeerTable): Promise<Step[]> {
    const { table, key, tombstones, firstNode } = peer;
    const [name, gone, body] = [qualified(table), qualified(tombstones), triggerBody(peer)];
    const current = await this.db.execute(sql`
      SELECT FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid WHERE tgrelid = ${table.id} AND prosrc = ${body}`);
    if (current === 2) return [];
    const keys = key.map(quote).join(', ');
    const [isThere] = await this.db.describe([tombstones]);
    const statements = [
      `ALTER TABLE ${name} ADD IF NOT EXISTS ${TIME} timestamp(6) NOT NULL DEFAULT '1970-01-01', ADD IF NOT EXISTS ${NODE} smallint NOT NULL DEFAULT ${firstNode}`,
      // A table that was made from another node's has the columns already.
      `ALTER TABLE ${name} ALTER ${TIME} SET DEFAULT '1970-01-01', ALTER ${NODE} SET DEFAULT ${firstNode}`,
      ...(isThere
        ? []
        : [
            `CREATE TABLE ${gone} AS SELECT ${keys}, ${TIME}, ${NODE} FROM ${name} WITH NO DATA`,
            `ALTER TABLE ${gone} ADD PRIMARY KEY (${keys})`,
          ]),
      `CREATE OR REPLACE FUNCTION ${gone}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS ${literal(body)}`,
      // Or anyone could put it on a table of their own, and write tombstones.
      `REVOKE ALL ON FUNCTION ${gone}() FROM PUBLIC`,
      `CREATE OR REPLACE TRIGGER ${STAMP} BEFORE INSERT OR UPDATE ON ${name} FOR EACH ROW ${IS_LOCAL} EXECUTE FUNCTION ${gone}()`,
      `CREATE OR REPLACE TRIGGER ${BURY} AFTER DELETE OR UPDATE ON ${name} FOR EACH ROW ${IS_LOCAL} EXECUTE FUNCTION ${gone}()`,
    ];
    return [
      gentleStep(this.db, `Give the rows of ${formatTableName(table)} versions and tombstones`, statements.join(';\n')),
    ];
  }

  planRemoval(table: Table | undefined, tombstones: TableName): Step[] {
    const statements = [
      `DROP FUNCTION IF EXISTS ${qualified(tombstones)}() CASCADE`,
      `DROP TABLE IF EXISTS ${qualified(tombstones)}`,
      ...(table ? [`ALTER TABLE ${qualified(table)} DROP IF EXISTS ${TIME}, DROP IF EXISTS ${NODE}`] : []),
    ];
    return [
      gentleStep(
        this.db,
        `Remove the versions and tombstones of ${formatTableName(table ?? tombstones)}`,
        statements.join(';\n'),
      ),
    ];
  }
}

/** A tombstone is written after its row has gone, since another trigger may yet keep the row. */
function triggerBody({ table, key, tombstones, node }: PeerTable): string {
  const gone = qualified(tombstones);
  const of = (row: string) => key.map((name) => `${row}.${quote(name)}`).join(', ');
  const hasKey = (row: string) =>
    key
      .map(
        (name) =>
          `g.${quote(name)} ${(table.columns.find((column) => column.name === name) as PgColumn).indexedEquals ?? '='} ${row}.${quote(name)}`,
      )
      .join(' AND ');
  const keys = key.map(quote).join(', ');
  const now = "clock_timestamp() AT TIME ZONE 'UTC'";
  return `#variable_conflict use_column
BEGIN
  IF TG_WHEN = 'BEFORE' THEN
    NEW.${TIME} := greatest(${now}, OLD.${TIME} + ${TICK}, (SELECT g.${TIME} + ${TICK} FROM ${gone} g WHERE ${hasKey('NEW')}));
    NEW.${NODE} := ${node};
    RETURN NEW;
  END IF;
  IF TG_OP = 'UPDATE' AND ROW(${of('OLD')})::text = ROW(${of('NEW')})::text THEN RETURN NULL; END IF;
  INSERT INTO ${gone} AS g (${keys}, ${TIME}, ${NODE})
    VALUES (${of('OLD')}, coalesce(NEW.${TIME}, greatest(${now}, OLD.${TIME} + ${TICK})), ${node})
    ON CONFLICT (${keys}) DO UPDATE SET ${TIME} = excluded.${TIME}, ${NODE} = excluded.${NODE} WHERE excluded.${TIME} > g.${TIME};
  -- A row that took the key in the same statement must be later than its tombstone.
  IF EXISTS (SELECT FROM ${qualified(table)} g WHERE ${hasKey('OLD')}) THEN
    UPDATE ${qualified(table)} g SET ${NODE} = ${node} WHERE ${hasKey('OLD')};
  END IF;
  RETURN NULL;
END`;
}
