import sql, { raw } from 'sql-template-tag';
import type { ColumnType, TableName } from '../../model/table.ts';
import type { Micros } from '../../model/time.ts';
import type { Relation } from '../source.ts';
import { boundsOf } from './catalog.ts';
import type { PgSession } from './client.ts';
import { dialect } from './dialect.ts';
import { type BaseType, baseTypeOf, columnType } from './types.ts';

/** A table as the log describes it. */
export interface LoggedRelation extends TableName {
  id: string;
  columns: { name: string; identity: boolean; typeId: number; modifier: number }[];
}

type LoggedColumn = LoggedRelation['columns'][number];

const typeKey = ({ typeId, modifier }: LoggedColumn) => `${typeId} ${modifier}`;

/** Adds what the log leaves out: the names of types, and which table a partition belongs to. */
export class RelationLookup {
  private readonly types = new Map<string, ColumnType>();
  private partitions = { ids: new Set<string>(), asOf: 0 };

  constructor(private readonly session: PgSession) {}

  async describe({ id, schema, name, columns }: LoggedRelation, commitTime: Micros): Promise<Relation> {
    await this.learnTypes(columns.filter((column) => !this.types.has(typeKey(column))));
    const typed = columns.map((column) => ({
      name: column.name,
      identity: column.identity,
      typeId: typeKey(column),
      ...this.types.get(typeKey(column))!,
    }));
    if (!(await this.isPartition(id, commitTime))) return { ids: [id], name: { schema, name }, columns: typed };
    const [placement] = await this.session.json<{ ancestors: string[]; bounds: string }>(sql`
      SELECT json_build_object('bounds', ${boundsOf('oid')},
               'ancestors', ARRAY(SELECT relid::oid FROM pg_partition_ancestors(oid) WHERE relid <> oid))
        FROM pg_class WHERE oid = ${id} AND relispartition`);
    return {
      ids: [id, ...(placement?.ancestors ?? [])],
      columns: typed,
      partition: placement && { schema, name, bounds: placement.bounds },
    };
  }

  /** One look at the catalog serves every transaction that had committed a moment before it. */
  private async isPartition(id: string, commitTime: Micros): Promise<boolean> {
    if (commitTime >= this.partitions.asOf) {
      const [found] = await this.session.json<{ ids: string[]; asOf: Micros }>(sql`
        SELECT json_build_object('ids', ARRAY(SELECT oid FROM pg_class WHERE relispartition AND relkind = 'r'),
                                 'asOf', ${raw(dialect.micros("now() - interval '1 s'"))})`);
      this.partitions = { ids: new Set(found!.ids), asOf: found!.asOf };
    }
    return this.partitions.ids.has(id);
  }

  private async learnTypes(columns: LoggedColumn[]): Promise<void> {
    if (columns.length === 0) return;
    const types = await this.session.json<{ type: string; base: BaseType | null }>(sql`
      SELECT json_build_object('type', format_type(type, given), 'base', ${baseTypeOf('type', 'given')})
        FROM unnest(${columns.map((c) => c.typeId)}::oid[], ${columns.map((c) => c.modifier)}::int[])
             WITH ORDINALITY c(type, given, n) ORDER BY n`);
    for (const [i, { type, base }] of types.entries()) this.types.set(typeKey(columns[i]!), columnType(type, base));
  }

  /** The log lists a partitioned table's TRUNCATE as one of all its partitions. */
  async emptiedWhole(relations: Relation[]): Promise<Set<string>> {
    const emptied = relations.map(({ ids }) => ids[0]!);
    const parents = await this.session.query(sql`
      SELECT parent FROM unnest(${[...new Set(relations.flatMap(({ ids }) => ids.slice(1)))]}::oid[]) parent
       WHERE NOT EXISTS (SELECT FROM pg_partition_tree(parent) WHERE isleaf AND relid <> ALL (${emptied}::oid[]))`);
    return new Set([...emptied, ...parents.map((row) => row.parent!)]);
  }
}
