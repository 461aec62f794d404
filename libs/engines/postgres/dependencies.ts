import sql, { raw } from 'sql-template-tag';
import type { PgSession } from './client.ts';

/** A type, function, collation or extension that a table cannot be created without. */
export interface Dependency {
  kind: 'type' | 'function' | 'collation' | 'extension';
  /** As SQL writes it, with its schema. */
  name: string;
  schema: string;
  /** Null for what cannot be copied, such as a base type written in C. */
  create: string | null;
}

export const collationClause = (attribute: string) =>
  raw(`(SELECT ' COLLATE ' || ${attribute}.attcollation::regcollation FROM pg_type own
         WHERE own.oid = ${attribute}.atttypid AND own.typcollation <> ${attribute}.attcollation)`);

interface Address {
  catalog: string;
  id: string;
}

/** Built-in objects have lower oids. */
const FIRST_USER_OID = 16384;

/** Each comes after those that it needs. */
export async function readDependencies(session: PgSession, ids: string[], catalog = 'pg_class'): Promise<Dependency[]> {
  const seen = new Set<string>();
  const ordered: Dependency[] = [];
  const visit = async (address: Address): Promise<void> => {
    if (seen.has(`${address.catalog} ${address.id}`)) return;
    seen.add(`${address.catalog} ${address.id}`);
    const extension = await extensionOf(session, address);
    if (!extension) for (const needed of await needsOf(session, address)) await visit(needed);
    ordered.push(...(extension ? [extension] : await define(session, address)));
  };
  for (const id of ids) await visit({ catalog, id });
  return ordered;
}

/** What the object refers to, itself or through its indexes, generated columns, fields or domain checks. */
function needsOf(session: PgSession, { catalog, id }: Address): Promise<Address[]> {
  return session.query<Address>(sql`
    WITH self AS (SELECT ${catalog}::regclass AS catalog, ${id}::oid AS id), parts(catalog, id) AS (
      SELECT * FROM self
      UNION SELECT 'pg_class', indexrelid FROM self JOIN pg_index ON indrelid = id AND catalog = 'pg_class'::regclass
      UNION SELECT 'pg_attrdef', d.oid FROM self JOIN pg_attrdef d ON adrelid = id AND catalog = 'pg_class'::regclass
              JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum AND attgenerated <> ''
      UNION SELECT 'pg_class', typrelid FROM self JOIN pg_type t ON t.oid = id AND catalog = 'pg_type'::regclass
      UNION SELECT 'pg_constraint', k.oid FROM self JOIN pg_constraint k ON contypid = id AND catalog = 'pg_type'::regclass)
    SELECT DISTINCT refclassid::regclass AS catalog, refobjid AS id
      FROM parts JOIN pg_depend used ON classid = catalog AND objid = id
     WHERE refobjid >= ${FIRST_USER_OID}
       AND refclassid = ANY ('{pg_type,pg_proc,pg_collation,pg_opclass,pg_am,pg_operator}'::regclass[])
       AND NOT (refclassid = 'pg_proc'::regclass AND EXISTS (
             SELECT FROM pg_depend made WHERE made.classid = used.refclassid AND made.objid = used.refobjid AND made.deptype = 'i'))
     ORDER BY 2`);
}

async function extensionOf(session: PgSession, { catalog, id }: Address): Promise<Dependency | undefined> {
  const [extension] = await session.query<Dependency>(sql`
    SELECT 'extension' AS kind, extname AS name, nspname AS schema,
           format('CREATE EXTENSION %I SCHEMA %I CASCADE', extname, nspname) AS create
      FROM pg_depend JOIN pg_extension e ON e.oid = refobjid JOIN pg_namespace n ON n.oid = extnamespace
     WHERE classid = ${catalog}::regclass AND objid = ${id} AND deptype = 'e'`);
  return extension;
}

function define(session: PgSession, { catalog, id }: Address): Promise<Dependency[]> {
  // Array and multirange types come with their element, so they have no definition of their own.
  return session.query<Dependency>(sql`
    WITH self AS (SELECT ${catalog}::text AS catalog, ${id}::oid AS id)
    SELECT 'type' AS kind, format_type(t.oid, NULL) AS name, nspname AS schema, CASE typtype
        WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype, (
          SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
        WHEN 'd' THEN concat('CREATE DOMAIN ', t.oid::regtype, ' AS ', format_type(typbasetype, typtypmod),
          (SELECT ' COLLATE ' || t.typcollation::regcollation FROM pg_type b
            WHERE b.oid = t.typbasetype AND b.typcollation <> t.typcollation),
          CASE WHEN typnotnull THEN ' NOT NULL' END,
          (SELECT string_agg(format(' CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), '' ORDER BY conname)
             FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated))
        WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', t.oid::regtype, (
          SELECT string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod), ${collationClause('a')}), ', ' ORDER BY attnum)
            FROM pg_attribute a WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped))
        WHEN 'r' THEN (
          SELECT format('CREATE TYPE %s AS RANGE (SUBTYPE = %s, MULTIRANGE_TYPE_NAME = %s%s)', t.oid::regtype,
                        rngsubtype::regtype, rngmultitypid::regtype, ', COLLATION = ' || nullif(rngcollation, 0)::regcollation)
            FROM pg_range WHERE rngtypid = t.oid)
        END AS create
      FROM self JOIN pg_type t ON t.oid = id JOIN pg_namespace n ON n.oid = typnamespace
     WHERE catalog = 'pg_type' AND typtype <> 'm' AND NOT (typtype = 'b' AND typcategory = 'A')
    UNION ALL
    SELECT 'function', p.oid::regprocedure::text, nspname, pg_get_functiondef(p.oid)
      FROM self JOIN pg_proc p ON p.oid = id JOIN pg_namespace n ON n.oid = pronamespace WHERE catalog = 'pg_proc'
    UNION ALL
    SELECT 'collation', c.oid::regcollation::text, nspname, format(
        'CREATE COLLATION %s (PROVIDER = %s, LOCALE = %L, DETERMINISTIC = %s)', c.oid::regcollation,
        CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
        coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', collcollate), collisdeterministic::text)
      FROM self JOIN pg_collation c ON c.oid = id JOIN pg_namespace n ON n.oid = collnamespace WHERE catalog = 'pg_collation'`);
}
