import type { Engine } from '../engine.ts';
import { MyDatabase } from './database.ts';
import { MyWriter } from './writer.ts';

export const engine: Engine = { connect: MyDatabase.connect, connectWriter: MyWriter.connect };
