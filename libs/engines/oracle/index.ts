import type { Engine } from '../engine.ts';
import { OracleDatabase } from './database.ts';
import { OracleWriter } from './writer.ts';

export const engine: Engine = { connect: OracleDatabase.connect, connectWriter: OracleWriter.connect };
