import { raw } from 'sql-template-tag';
import { ALREADY_EXISTS, hasState, type SqlSession } from './engine.ts';

/** Runs DDL. Where that cannot be rolled back, what an interrupted run has created already is passed over. */
export async function runDefinitions(session: SqlSession, statements: string[]): Promise<void> {
  for (const statement of statements) {
    await session.execute(raw(statement)).catch((error) => {
      if (session.dialect.transactionalDdl || !hasState(error, ALREADY_EXISTS)) throw error;
    });
  }
}
