import type { Definition } from '../config/definitions.ts';
import type { Database } from '../engines/engine.ts';
import type { Control } from './control.ts';
import type { Side } from './layout.ts';
import { SCRIPT_DEFINITIONS } from './script-layout.ts';

export const SIDES = ['source', 'target'] as const;

/** The name of a row that only says that scripts have set this side up. No definition can have it. */
const PRESENCE = '*';

/** A side is absent where no script has been. */
export type StoredDefinitions = Partial<Record<Side, Definition[]>>;

export async function readScriptDefinitions(control: Control<Database>, alias: string): Promise<StoredDefinitions> {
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
