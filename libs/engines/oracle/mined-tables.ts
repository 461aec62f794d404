import { loggedColumns } from '../../model/table.ts';
import { relationOf } from '../common/relation.ts';
import type { Relation } from '../source.ts';
import { describeByIds, type OracleTable } from './catalog.ts';
import type { OracleDatabase } from './database.ts';
import { CODES, type MinedRow, type MiningFilter } from './miner.ts';
import { RedoRows } from './redo-rows.ts';
import { currentScn, type Scn } from './scn.ts';

export interface MinedTable {
  table: OracleTable;
  relation: Relation;
  rows: RedoRows;
  /** The table is known to have had this layout from here until the next DDL in the log. */
  knownFrom: Scn;
}

/** The tables whose changes are mined, as the catalog has them. */
export class MinedTables {
  private readonly tables = new Map<string, MinedTable>();
  private ids = new Set<string>();

  constructor(private readonly db: OracleDatabase) {}

  covers(ids: Iterable<string>): boolean {
    return [...ids].every((id) => this.ids.has(id));
  }

  /** For reading the log anew, in which nothing that was learnt holds. */
  async choose(ids: string[]): Promise<void> {
    this.ids = new Set(ids);
    this.tables.clear();
    await this.describe(ids);
  }

  /** Undefined for a table that has been dropped. */
  get(id: string): MinedTable | undefined {
    return this.tables.get(id);
  }

  get filter(): MiningFilter {
    return {
      ids: [...this.ids],
      named: [...this.tables.values()].map(({ table }) => table).filter((table) => table.isPartitioned),
    };
  }

  /** By name only where the id may be a partition's or is missing, since names pass from one table to another. */
  idOf({ objectId, schema, name, code }: MinedRow): string | undefined {
    if (objectId !== null && this.ids.has(objectId)) return objectId;
    const isNameless = code === CODES.ddl && objectId === null;
    for (const { table } of this.tables.values())
      if (table.schema === schema && table.name === name && (table.isPartitioned || isNameless)) return table.id;
    return undefined;
  }

  /** A dropped table keeps its last layout, which its earlier changes may still fit. */
  async describe(ids: string[]): Promise<void> {
    const tables = await describeByIds(this.db, ids);
    const knownFrom = await currentScn(this.db);
    for (const table of tables) {
      this.tables.set(table.id, {
        table,
        relation: relationOf(table.id, loggedColumns(table)),
        rows: new RedoRows(table, this.db.server.encoding),
        knownFrom,
      });
    }
  }
}
