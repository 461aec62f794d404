import type { Engine } from '../engine.ts';
import { PgDatabase } from './database.ts';
import { PgWriter } from './writer.ts';

export const postgres: Engine = {
  schemes: ['postgres', 'postgresql'],
  connect: PgDatabase.connect,
  connectWriter: PgWriter.connect,
};
