import type { Session } from './session.ts';
import type { Statement } from './statements.ts';
import { type Item, ScriptError } from './syntax.ts';
import { entriesOf, sameWord, tableOf } from './values.ts';

// The SET statements that say which nodes and tables the next two-way statement is about.

export function addNode(session: Session, item: Item): string {
  const database = session.database(item);
  if (![...session.nodes.values()].includes(database))
    session.nodes.set(Math.max(0, ...session.nodes.keys()) + 1, database);
  return database;
}

/** A group makes its own queue maps. Those that the script names only lend it their settings. */
export function setConnection(session: Session, { at, given }: Statement): void {
  const [source, target] = [given.source, given.target].map((clause) => clause && addNode(session, clause.values[0]!));
  if (!source || !target || !given.map) throw new ScriptError(at, 'SET CONNECTION needs SOURCE, TARGET and REPLQMAP.');
  const map = session.require('queueMaps', given.map.values[0]!);
  if (map.sources[0] !== source || map.targets[0] !== target)
    throw new ScriptError(
      given.map.at,
      `${map.name} leads from ${map.sources[0]} to ${map.targets[0]}.`,
      `Name one from ${source} to ${target}.`,
    );
}

/** Each list is one table, at one node or at several. */
export function setTables(session: Session, { sections }: Statement): void {
  session.tables = sections.flatMap(({ tables }) => {
    const named = entriesOf(tables!).map(([item, stray]) => {
      const { at, parts } = item!;
      if (stray || parts.length < 3) throw new ScriptError(at, 'expected SERVER.SCHEMA.OWNER.TABLE.');
      return { at, database: addNode(session, item!), table: tableOf({ at, parts: parts.slice(2) }) };
    });
    const own = named.filter(({ database }) => database === named[0]!.database);
    const copy = named.find(({ table }) => !own.some((one) => sameWord(one.table, table)));
    if (copy && named.length > 2)
      throw new ScriptError(
        copy.at,
        'only two nodes can have their own names for a table.',
        'Give each table a list of its own.',
      );
    return own.map((one) => ({ ...one, copy }));
  });
}

export function setReference(session: Session, { at, values }: Statement): void {
  session.tables = [{ at, database: addNode(session, values[0]!), table: tableOf(values[1]!) }];
}
