import sql, { raw } from 'sql-template-tag';
import type { Column } from '../../model/table.ts';
import { callingByBlock, counts, markingByRow, plainValue } from '../common/routines.ts';
import type { Routines } from '../dialect.ts';
import { bind } from './expressions.ts';

const BASE_TYPES: Record<string, string> = { float: 'BINARY_DOUBLE', binary: 'RAW', timestamp: 'TIMESTAMP' };
const KINDS: Record<string, Column['kind']> = { boolean: 'integer', date: 'timestamp', other: 'text' };

const parameter: Routines['parameter'] = (type, value) => {
  if (value === null) return raw('NULL');
  const kind = KINDS[type.kind] ?? type.kind;
  return bind({ kind, baseType: BASE_TYPES[kind] ?? 'VARCHAR2' } as Column, plainValue(type, value));
};

export const routines: Routines = {
  parameter,
  call: callingByBlock(
    parameter,
    ({ given, call, signal }) => sql`DECLARE code NUMBER := ${given}; BEGIN ${call};
      IF code NOT IN (0, ${given}) THEN RAISE_APPLICATION_ERROR(-20000, ${signal} || code); END IF; END;`,
  ),
  marking: markingByRow("SYS_CONTEXT('USERENV', 'SESSIONID')"),
  countParameters: (session, { schema, name }) =>
    counts(
      session,
      sql`SELECT COUNT(*) AS total FROM all_arguments
        WHERE owner = ${schema} AND object_name = ${name} AND package_name IS NULL AND data_level = 0 GROUP BY object_id`,
    ),
};
