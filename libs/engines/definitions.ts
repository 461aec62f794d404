import { raw } from 'sql-template-tag';
import { ALREADY_EXISTS, type Database, hasState, type SqlSession, type Step } from './engine.ts';

/** Runs DDL. Where that cannot be rolled back, what an interrupted run has created already is passed over. */
export async function runDefinitions(session: SqlSession, statements: string[]): Promise<void> {
  for (const statement of statements) {
    await session.execute(raw(statement)).catch((error) => {
      if (session.dialect.transactionalDdl || !hasState(error, ALREADY_EXISTS)) throw error;
    });
  }
}

/** A step whose statements commit together, where the engine allows. */
export function sqlStep(db: Database, summary: string, statements: string[]): Step {
  return {
    summary,
    sql: statements,
    run: () =>
      db.transaction(async (session) => {
        await runDefinitions(session, statements);
      }),
  };
}
