import { pathToFileURL } from 'node:url';
import type { Config } from '../config/config.ts';
import { DatabaseError } from '../engines/engine.ts';
import type { Value } from '../expressions/expression.ts';
import { type Language, loadExpressions } from '../expressions/load.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import type { Exit } from './exit-types.ts';

/** What reshaping needs besides its rules. */
export interface Toolbox {
  language: Language;
  functions: Map<string, (...values: Value[]) => Value>;
  exit(name: string): Exit;
  maskKey(): string;
}

export type ToolSettings = Pick<Config, 'exits'> & Partial<Pick<Config, 'maskKey' | 'secret'>>;

/** Slow the first time, so only those who have something to reshape call it. */
export async function openToolbox({ exits: paths, maskKey, secret }: ToolSettings): Promise<Toolbox> {
  const exits = new Map<string, Exit>();
  const functions: Toolbox['functions'] = new Map();
  for (const [name, path] of Object.entries(paths)) {
    const exit = await importExit(name, path);
    exits.set(name, exit);
    for (const [own, call] of Object.entries(exit.functions ?? {}))
      functions.set(own.toLowerCase(), (...values) => runExit(name, () => exitValue(call(...values))));
  }
  return {
    language: await loadExpressions(),
    functions,
    exit(name) {
      if (!exits.has(name)) throw new UsageError(`There is no exit "${name}".`, 'Name its file under `exits:`.');
      return exits.get(name)!;
    },
    maskKey() {
      const key = maskKey === undefined ? '' : secret!(['maskKey'], maskKey);
      if (key.length >= 16) return key;
      throw new UsageError(
        'Hashing needs a secret, or short values could be guessed from their hashes.',
        'Set `maskKey:` to at least 16 random characters, from the environment.',
      );
    },
  };
}

async function importExit(name: string, path: string): Promise<Exit> {
  const module = await import(pathToFileURL(path).href).catch((error) => {
    throw new UsageError(`The exit ${name} cannot be loaded: ${messageOf(error)}.`, 'Check its path under `exits:`.');
  });
  return module.default ?? module;
}

/** What an exit throws may quote a row, so it goes to the exceptions table alone. */
const exitFailure = (name: string, error: unknown) =>
  error instanceof DatabaseError
    ? error
    : new DatabaseError(`the exit ${name} failed`, '38000', false, `the exit ${name} failed: ${messageOf(error)}`);

export function runExit<T>(name: string, call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw exitFailure(name, error);
  }
}

export function exitValue(value: unknown): Value {
  if (value === null || typeof value === 'string') return value;
  throw new Error(`it gave a value of type ${typeof value}; give text or null`);
}
