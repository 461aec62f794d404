import sql from 'sql-template-tag';
import type { TableName } from '../../model/table.ts';
import { indexColumns, treeOf } from './catalog.ts';
import type { PgSession } from './client.ts';

export interface ServerFacts {
  version: number;
  user: string;
  database: string;
  walLevel: string;
  standby: boolean;
  synchronousStandbys: string;
  freeSlots: number;
  canReplicate: boolean;
  canCreate: boolean;
  /** The role that stands in for the REPLICATION attribute on Amazon RDS and Aurora. */
  hasRdsRole: boolean;
}

export async function serverFacts(session: PgSession): Promise<ServerFacts> {
  const [facts] = await session.json<ServerFacts>(sql`
    SELECT json_build_object(
      'version', current_setting('server_version_num')::int, 'user', current_user, 'database', current_database(),
      'walLevel', current_setting('wal_level'), 'standby', pg_is_in_recovery(),
      'synchronousStandbys', current_setting('synchronous_standby_names'),
      'freeSlots', current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
      'canReplicate', rolsuper OR rolreplication OR coalesce(pg_has_role(to_regrole('rds_replication'), 'member'), false),
      'canCreate', has_database_privilege(current_database(), 'CREATE'),
      'hasRdsRole', to_regrole('rds_replication') IS NOT NULL)
    FROM pg_roles WHERE rolname = current_user`);
  return facts!;
}

/** A subscribed table, or a partition of one. */
export interface Member extends TableName {
  id: string;
  rootId: string;
  holdsRows: boolean;
  logged: boolean;
  owner: string;
  owned: boolean;
  readable: boolean;
  hidesRows: boolean;
  hasPrimaryKey: boolean;
  hasVirtualColumn: boolean;
  /** As ALTER TABLE writes it. */
  replicaIdentity: string;
  identityColumns: string[];
  /** The publications that carry all its changes, rows and columns. */
  publications: string[];
}

export function membersOf(session: PgSession, tableIds: string[]): Promise<Member[]> {
  return session.json(sql`
    WITH published AS MATERIALIZED (
      SELECT pubname, t.relid FROM pg_publication p, pg_get_publication_tables(pubname::text) t
       WHERE pubinsert AND pubupdate AND pubdelete AND pubtruncate
         AND NOT EXISTS (SELECT FROM pg_publication_rel r
                          WHERE prpubid = p.oid AND prrelid = t.relid
                            AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL))
    SELECT json_build_object(
      'id', c.oid, 'rootId', root, 'schema', nspname, 'name', relname, 'holdsRows', relkind <> 'p',
      'logged', relpersistence = 'p' AND relkind <> 'f',
      'owner', pg_get_userbyid(relowner), 'owned', pg_has_role(relowner, 'usage'),
      'readable', has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'),
      'hidesRows', row_security_active(c.oid),
      'hasPrimaryKey', EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate),
      'hasVirtualColumn', EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v'),
      'replicaIdentity', CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'd' THEN 'DEFAULT'
        ELSE coalesce('USING INDEX ' || quote_ident((SELECT relname FROM pg_class WHERE oid = i.indexrelid)), 'NOTHING') END,
      'identityColumns', ${indexColumns('i')},
      'publications', ARRAY(SELECT pubname FROM published
                             WHERE relid = c.oid OR (relispartition AND relid IN (SELECT pg_partition_ancestors(c.oid)))))
    FROM unnest(${[...new Set(tableIds)]}::oid[]) root, ${treeOf('root')} tree
    JOIN pg_class c ON c.oid = tree.oid JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_index i ON indrelid = c.oid AND indisvalid AND indimmediate
     AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END
    ORDER BY nspname, relname`);
}

export async function publicationFacts(session: PgSession, name: string): Promise<{ viaRoot: boolean } | undefined> {
  const [facts] = await session.json<{ viaRoot: boolean }>(
    sql`SELECT json_build_object('viaRoot', pubviaroot) FROM pg_publication WHERE pubname = ${name}`,
  );
  return facts;
}
