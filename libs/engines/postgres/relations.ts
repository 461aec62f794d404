import sql from 'sql-template-tag';
import type { TableName } from '../../model/table.ts';
import type { Relation } from '../source.ts';
import { boundsOf } from './catalog.ts';
import type { PgSession } from './client.ts';
import { type BaseType, baseTypeOf, columnType } from './types.ts';

/** A table as the log describes it. */
export interface LoggedRelation extends TableName {
  id: string;
  columns: { name: string; identity: boolean; typeId: number; modifier: number }[];
}

interface Placement {
  ancestors: string[];
  bounds: string;
  types: { type: string; base: BaseType | null }[];
}

/** Adds what the log leaves out: the names of types, and which table a partition belongs to. */
export class RelationLookup {
  constructor(private readonly session: PgSession) {}

  async describe({ id, schema, name, columns }: LoggedRelation): Promise<Relation> {
    const [placement] = await this.session.json<Placement>(sql`
      SELECT json_build_object(
        'ancestors', ARRAY(SELECT relid::oid FROM pg_partition_ancestors(id) WHERE relid <> id),
        'bounds', (SELECT ${boundsOf('oid')} FROM pg_class WHERE oid = id AND relispartition),
        'types', ARRAY(
          SELECT json_build_object('type', format_type(type, given), 'base', ${baseTypeOf('type', 'given')})
            FROM unnest(${columns.map((c) => c.typeId)}::oid[], ${columns.map((c) => c.modifier)}::int[])
                 WITH ORDINALITY c(type, given, n) ORDER BY n))
      FROM (SELECT ${id}::oid AS id) relation`);
    const { ancestors, bounds, types } = placement!;
    return {
      ids: [id, ...ancestors],
      columns: columns.map(({ name, identity }, i) => ({
        name,
        identity,
        ...columnType(types[i]!.type, types[i]!.base),
      })),
      partition: ancestors.length > 0 ? { schema, name, bounds } : undefined,
    };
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
