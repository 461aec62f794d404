import type { ConnectOptions, Database, Engine } from './engine.ts';
import type { RowWriter } from './target.ts';

/** Each is loaded when a URL first needs it. */
const ENGINES: [schemes: string[], load: () => Promise<{ engine: Engine }>][] = [
  [['postgres', 'postgresql'], () => import('./postgres/index.ts')],
  [['mysql', 'mariadb'], () => import('./mysql/index.ts')],
  [['oracle'], () => import('./oracle/index.ts')],
  [['db2'], () => import('./db2/index.ts')],
];

export const engineSchemes = ENGINES.flatMap(([schemes]) => schemes);

async function engineFor(url: string): Promise<Engine> {
  const [, load] = ENGINES.find(([schemes]) => schemes.includes(url.slice(0, url.indexOf(':')).toLowerCase()))!;
  return (await load()).engine;
}

export async function connect(url: string, options?: ConnectOptions): Promise<Database> {
  return (await engineFor(url)).connect(url, options);
}

export async function connectWriter(url: string, options: ConnectOptions): Promise<RowWriter> {
  return (await engineFor(url)).connectWriter(url, options);
}
