import sql from 'sql-template-tag';
import { callingByBlock, counts, markingByRow, plainValue } from '../common/routines.ts';
import type { Routines } from '../dialect.ts';
import type { Db2Column } from './catalog.ts';
import { typed } from './parameters.ts';
import { typeFor } from './types.ts';

const parameter: Routines['parameter'] = (type, value) => {
  const name = typeFor(type, 0);
  const kind = /^(VAR)?CHAR|^CLOB/.test(name) && type.kind !== 'binary' ? 'text' : type.kind;
  return typed({ kind, type: name, family: name.replace(/\(.*/, '') } as Db2Column, value && plainValue(type, value));
};

export const routines: Routines = {
  parameter,
  call: callingByBlock(
    parameter,
    ({ given, call, signal }) => sql`BEGIN DECLARE code INTEGER DEFAULT ${given}; DECLARE note VARCHAR(70);
      CALL ${call};
      IF code NOT IN (0, ${given}) THEN
        SET note = ${signal} || VARCHAR(code); SIGNAL SQLSTATE '75001' SET MESSAGE_TEXT = note;
      END IF; END`,
  ),
  marking: markingByRow('CAST(SYSPROC.MON_GET_APPLICATION_HANDLE() AS VARCHAR(20))'),
  countParameters: (session, { schema, name }) =>
    counts(
      session,
      sql`SELECT parm_count AS total FROM syscat.routines WHERE routineschema = ${schema} AND routinename = ${name} AND routinetype = 'P'`,
    ),
};
