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

interface Survey {
  partitions: Set<string>;
  /** By table, the generated columns that the log has. Before version 18 it has none. */
  computed: Record<string, string[]>;
  asOf: Micros;
}

/** Adds what the log leaves out: the names of types, which columns are computed, and whose partition a table is. */
export class RelationLookup {
  private readonly types = new Map<string, ColumnType>();
  private survey: Survey = { partitions: new Set(), computed: {}, asOf: 0 };

  constructor(private readonly session: PgSession) {}

  async describe({ id, schema, name, columns }: LoggedRelation, commitTime: Micros): Promise<Relation> {
    await this.learnTypes(columns.filter((column) => !this.types.has(typeKey(column))));
    const { partitions, computed } = await this.surveyAfter(commitTime);
    const typed = columns.map((column) => ({
      name: column.name,
      identity: column.identity,
      typeId: typeKey(column),
      isComputed: computed[id]?.includes(column.name),
      ...this.types.get(typeKey(column))!,
    }));
    if (!partitions.has(id)) return { ids: [id], name: { schema, name }, columns: typed };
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
  private async surveyAfter(commitTime: Micros): Promise<Survey> {
    if (commitTime < this.survey.asOf) return this.survey;
    const [found] = await this.session.json<Omit<Survey, 'partitions'> & { partitions: string[] }>(sql`
      SELECT json_build_object(
        'partitions', ARRAY(SELECT oid FROM pg_class WHERE relispartition AND relkind = 'r'),
        'computed', (SELECT coalesce(json_object_agg(adrelid, names), '{}') FROM (
          SELECT adrelid, array_agg(attname) AS names FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
           WHERE attgenerated = 's' AND current_setting('server_version_num')::int >= 180000 GROUP BY 1) tables),
        'asOf', ${raw(dialect.micros("now() - interval '1 s'"))})`);
    this.survey = { ...found!, partitions: new Set(found!.partitions) };
    return this.survey;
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
