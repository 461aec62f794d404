import sql, { join, raw } from 'sql-template-tag';
import { CODE_SIGNAL, codeOfBlock, counts, markingByRow, plainValue } from '../common/routines.ts';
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
  call(session, procedure, code, values) {
    const list = join([raw('code'), ...values.map((value) => parameter(...value))]);
    return codeOfBlock(
      session,
      sql`BEGIN DECLARE code INTEGER DEFAULT ${raw(String(code))}; DECLARE note VARCHAR(70);
        CALL ${raw(session.dialect.table(procedure))}(${list});
        IF code NOT IN (0, ${raw(String(code))}) THEN
          SET note = '${raw(CODE_SIGNAL)}' || VARCHAR(code); SIGNAL SQLSTATE '75001' SET MESSAGE_TEXT = note;
        END IF; END`,
    );
  },
  marking: markingByRow('CAST(SYSPROC.MON_GET_APPLICATION_HANDLE() AS VARCHAR(20))'),
  countParameters: (session, { schema, name }) =>
    counts(
      session,
      sql`SELECT parm_count AS total FROM syscat.routines WHERE routineschema = ${schema} AND routinename = ${name} AND routinetype = 'P'`,
    ),
};
