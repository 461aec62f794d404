import sql from 'sql-template-tag';
import type { Alterations } from '../alterations.ts';
import { qualified, quote } from './dialect.ts';

export const mysqlAlterations: Partial<Alterations> = {
  async dropConstraint(session, table, _name, unique) {
    const parts = await session.query(sql`
      SELECT index_name AS name, column_name AS part FROM information_schema.statistics
       WHERE table_schema = ${table.schema} AND table_name = ${table.name} AND non_unique = 0`);
    const isWanted = (index: string) => {
      const own = parts.filter(({ name }) => name === index);
      return own.length === unique?.length && own.every(({ part }) => unique.includes(part!));
    };
    return [...new Set(parts.map(({ name }) => name!))]
      .filter(isWanted)
      .map((index) => `ALTER TABLE ${qualified(table)} DROP INDEX ${quote(index)}`);
  },
};
