import type { Engine } from '../engine.ts';
import { Db2Database, openAnnounced } from './database.ts';
import { Db2Writer } from './writer.ts';

export const engine: Engine = {
  connect: Db2Database.connect,
  connectWriter: async (url, { lease }) => new Db2Writer(await openAnnounced(url, lease)),
};
