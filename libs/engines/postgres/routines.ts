import pg from 'pg';
import sql, { join, raw } from 'sql-template-tag';
import { counts } from '../common/routines.ts';
import type { Routines } from '../dialect.ts';
import { MARK_PREFIX } from './pgoutput.ts';
import { typeFor } from './types.ts';

export const routines: Routines = {
  // The server infers the types that the model has no name for.
  parameter: (type, value) =>
    /^(other|enum|json)$/.test(type.kind)
      ? sql`${value}`
      : sql`${value}::${raw(typeFor({ ...type, padded: false, ...(type.kind === 'text' && { size: undefined }) }))}`,
  async call(session, { schema, name }, code, values) {
    const procedure = raw(`${pg.escapeIdentifier(schema)}.${pg.escapeIdentifier(name)}`);
    const [row] = await session.query(
      sql`CALL ${procedure}(${join([String(code), ...values.map(([, value]) => value)])})`,
    );
    return Number(Object.values(row ?? {})[0] ?? 0);
  },
  marking: ({ literal }, _reader, name) => [`SELECT pg_logical_emit_message(true, '${MARK_PREFIX}', ${literal(name)})`],
  countParameters: (session, { schema, name }) =>
    counts(
      session,
      sql`SELECT pronargs AS total FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
        WHERE nspname = ${schema} AND proname = ${name} AND prokind = 'p'`,
    ),
};
