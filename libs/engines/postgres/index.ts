import type { Engine } from '../engine.ts';
import { PgDatabase } from './database.ts';
import { PgWriter } from './writer.ts';

export const engine: Engine = {
  connect: PgDatabase.connect,
  connectWriter: PgWriter.connect,
};
