import sql, { join, raw } from 'sql-template-tag';
import { counts, markingByRow, plainValue } from '../common/routines.ts';
import type { Routines } from '../dialect.ts';

const parameter: Routines['parameter'] = (type, value) => {
  if (value === null) return raw('NULL');
  const plain = plainValue(type, value);
  if (type.kind === 'binary') return raw(`x'${plain.slice(2)}'`);
  // As text, a number would be computed with as a double.
  return /^(boolean|integer|decimal)$/.test(type.kind) ? raw(`(${plain})`) : sql`${plain}`;
};

export const routines: Routines = {
  parameter,
  async call(session, procedure, code, values) {
    await session.execute(raw(`SET @qrelay_code = ${code}`));
    const list = join([raw('@qrelay_code'), ...values.map((value) => parameter(...value))]);
    await session.execute(sql`CALL ${raw(session.dialect.table(procedure))}(${list})`);
    return Number((await session.query(sql`SELECT @qrelay_code AS code`))[0]!.code);
  },
  marking: markingByRow('CONCAT(CONNECTION_ID())'),
  countParameters: (session, { schema, name }) =>
    counts(
      session,
      sql`SELECT COUNT(*) AS total FROM information_schema.parameters
        WHERE specific_schema = ${schema} AND specific_name = ${name} AND routine_type = 'PROCEDURE' GROUP BY specific_name`,
    ),
};
