import type { ConnectOptions, Database, Engine } from './engine.ts';
import { postgres } from './postgres/index.ts';
import type { RowWriter } from './target.ts';

const engines: Engine[] = [postgres];

export const engineSchemes = engines.flatMap((engine) => engine.schemes);

function engineFor(url: string): Engine {
  return engines.find((engine) => engine.schemes.includes(url.slice(0, url.indexOf(':')).toLowerCase()))!;
}

export function connect(url: string, options?: ConnectOptions): Promise<Database> {
  return engineFor(url).connect(url, options);
}

export function connectWriter(url: string, options: ConnectOptions): Promise<RowWriter> {
  return engineFor(url).connectWriter(url, options);
}
