import sql from 'sql-template-tag';
import type { DefinedPartition, TableDefinition } from '../../model/definition.ts';
import type { Position } from '../../model/position.ts';
import { TABLE_DROPPED } from '../../model/schema-change.ts';
import { formatTableName, type Table } from '../../model/table.ts';
import type { Transaction } from '../../wire/records.ts';
import type { SqlSession } from '../engine.ts';
import type { Alteration, CapturedTable, Inspection, LogHandler, LogReaderId, ReadOptions, Source } from '../source.ts';
import { arrivedFilled } from './attached-rows.ts';
import { readBlueprint } from './blueprint.ts';
import { planCapture } from './capture-plan.ts';
import type { PgDatabase } from './database.ts';
import { yielding } from './ddl.ts';
import { awaitVisible, defineTables } from './definitions.ts';
import { PgLogStream } from './log-stream.ts';
import { parseLsn, positionBefore } from './lsn.ts';
import { planRelease } from './release-plan.ts';
import { publicationName, retainedLog, slotName } from './slot.ts';
import { openSnapshot } from './snapshot.ts';
import { type Member, membersOf } from './source-facts.ts';
import { watch } from './watch.ts';

export class PgSource implements Source {
  constructor(private readonly db: PgDatabase) {}

  planCapture(reader: LogReaderId, tables: CapturedTable[]) {
    return planCapture(this.db, reader, tables);
  }

  planRelease(reader: LogReaderId, alterations: Alteration[], keep?: string[]) {
    return planRelease(this.db, reader, alterations, keep);
  }

  async inspect(reader: LogReaderId, tables: Pick<Table, 'id' | 'partitionIds'>[]): Promise<Inspection[]> {
    const trees = new Map(tables.map(({ id }) => [id, [] as Member[]]));
    for (const member of await yielding(this.db, (session) => membersOf(session, [...trees.keys()])))
      trees.get(member.rootId)!.push(member);
    return tables.map((table) => {
      const tree = trees.get(table.id)!;
      const partitionIds = tree.filter(({ id, holdsRows }) => holdsRows && id !== table.id).map(({ id }) => id);
      return { partitionIds, drift: driftOf(tree, table.partitionIds, publicationName(reader)) };
    });
  }

  async define(tableIds: string[], after?: Transaction) {
    if (after) await awaitVisible(this.db, after);
    return yielding(this.db, (session) => defineTables(session, tableIds));
  }

  arrivedFilled(reader: LogReaderId, table: TableDefinition, partition: DefinedPartition, since: Position) {
    return arrivedFilled(this.db, reader, table, partition, since);
  }

  retainedLog(reader: LogReaderId) {
    return retainedLog(this.db, reader);
  }

  async currentPosition() {
    const [row] = await this.db.query(sql`SELECT pg_current_wal_insert_lsn() AS lsn`);
    return positionBefore(row!.lsn!);
  }

  async emitMarker(reader: LogReaderId, text: string, transaction: SqlSession = this.db) {
    const [row] = await transaction.query(
      sql`SELECT pg_logical_emit_message(true, ${slotName(reader)}, ${text}::text) AS lsn`,
    );
    return parseLsn(row!.lsn!);
  }

  readLog(reader: LogReaderId, options: ReadOptions, handler: LogHandler) {
    return PgLogStream.open(this.db, reader, options, handler);
  }

  watch(tables: CapturedTable[], controlSchema: string) {
    return watch(this.db, tables, controlSchema);
  }

  openSnapshot(_reader: LogReaderId, _tables: Table[], readers: number, signal: AbortSignal) {
    return openSnapshot(this.db, readers, signal);
  }

  blueprint(table: Table) {
    return readBlueprint(this.db, table);
  }
}

function driftOf(tree: Member[], earlierPartitions: string[], publication: string): string | undefined {
  if (tree.length === 0) return TABLE_DROPPED;
  const present = new Set(tree.map(({ id }) => id));
  if (earlierPartitions.some((id) => !present.has(id)))
    return 'a partition was dropped or detached, which logs no deletes';
  const unpublished = tree.find((member) => member.holdsRows && !member.publications.includes(publication));
  return unpublished && `${formatTableName(unpublished)} is not in the publication ${publication}`;
}
