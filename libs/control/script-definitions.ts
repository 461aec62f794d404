import pTimeout from 'p-timeout';
import type { Definition } from '../config/definitions.ts';
import type { Database } from '../engines/engine.ts';
import type { Connections } from './connections.ts';
import type { Control } from './control.ts';
import type { Side } from './layout.ts';
import { SCRIPT_DEFINITIONS } from './script-layout.ts';

export const SIDES = ['source', 'target'] as const;

/** The name of a row that only says that scripts have set this side up. No definition can have it. */
const PRESENCE = '*';

/** A side is absent where no script has been. */
export type StoredDefinitions = Partial<Record<Side, Definition[]>>;

async function readScriptDefinitions(control: Control<Database>, alias: string): Promise<StoredDefinitions> {
  const tables = await control.session.describe(SIDES.map((side) => control.tableName(SCRIPT_DEFINITIONS[side])));
  const stored: StoredDefinitions = {};
  for (const side of SIDES.filter((_, i) => tables[i])) {
    const rows = await control.select(SCRIPT_DEFINITIONS[side], { database_alias: alias });
    if (rows.length > 0) stored[side] = rows.flatMap(({ definition }) => (definition ? JSON.parse(definition) : []));
  }
  return stored;
}

/** Replaces all that this side holds. */
export function storeScriptDefinitions(control: Control<Database>, alias: string, side: Side, all: Definition[]) {
  return control.transaction(async (inside) => {
    await forgetScriptDefinitions(inside, alias, side);
    await inside.insert(SCRIPT_DEFINITIONS[side], [
      { database_alias: alias, name: PRESENCE, definition: null },
      ...all.map((one) => ({ database_alias: alias, name: one.name, definition: JSON.stringify(one) })),
    ]);
  });
}

export function forgetScriptDefinitions(control: Control, alias: string, side: Side) {
  return control.delete(SCRIPT_DEFINITIONS[side], { database_alias: alias });
}

/** A file with work of its own waits no longer than this to hear whether scripts have added to it. */
export const PATIENCE_MS = 5000;

/** What ASNCLP scripts have stored in the file's databases. */
export interface Scripted {
  definitions: Definition[];
  stored: Map<string, StoredDefinitions>;
  /** Why a database whose URL is at hand did not answer. */
  unanswered: Map<string, unknown>;
}

export async function readScripted(connections: Connections, patienceMs = Number.POSITIVE_INFINITY): Promise<Scripted> {
  const { databases } = connections.config;
  const [stored, unanswered] = [new Map<string, StoredDefinitions>(), new Map<string, unknown>()];
  const asking = [...databases.values()]
    .filter(({ hasUrl }) => hasUrl)
    .map(async ({ name }) => {
      const reading = connections.control(name).then((control) => readScriptDefinitions(control, name));
      await pTimeout(reading, { milliseconds: patienceMs, message: 'It did not answer in time.' }).then(
        (found) => stored.set(name, found),
        (error) => unanswered.set(name, error),
      );
    });
  await Promise.all(asking);

  const byName = new Map<string, Definition>();
  // A source's copy is written last, so it is the one that counts wherever it can be had.
  for (const side of SIDES) {
    for (const name of databases.keys()) {
      for (const one of stored.get(name)?.[side] ?? []) {
        const isOverruled = side === 'target' && one.sources.some((source) => stored.get(source)?.source);
        const isKnown = [...one.sources, ...one.targets].every((alias) => databases.has(alias));
        if (isKnown && !isOverruled && !byName.has(one.name)) byName.set(one.name, one);
      }
    }
  }
  return { definitions: [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), stored, unanswered };
}
