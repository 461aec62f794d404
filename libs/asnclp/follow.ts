import { type Definition, placesOf } from '../config/definitions.ts';
import type { Side } from '../control/layout.ts';
import { SIDES } from '../control/script-definitions.ts';
import type { Kind } from './forms.ts';
import { alterTwoWay, createTwoWay, dropGroup, dropTwoWay } from './groups.ts';
import { alterMap, createMap, dropMap } from './maps.ts';
import { addNode, setConnection, setReference, setTables } from './nodes.ts';
import { checkPublication } from './publication-checks.ts';
import type { Script } from './script.ts';
import { Session, type World } from './session.ts';
import type { Statement } from './statements.ts';
import { type Item, ScriptError } from './syntax.ts';
import { alterTable, createTables, dropTables, setState } from './tables.ts';
import { sameWord } from './values.ts';

const SIDES_OF: Record<string, readonly Side[]> = {
  CAPTURE: ['source'],
  TARGET: ['target'],
  APPLY: ['target'],
  ALL: SIDES,
  MULTIDIR: [],
};

function checkSchema(session: Session, { at, text }: Item): void {
  const schema = session.world.file?.controlSchema ?? 'asn';
  if (!sameWord(text, schema))
    session.note(at, `The control tables are in the schema ${schema}, which \`controlSchema\` sets.`);
}

function serverOf(session: Session, { at, words, given }: Statement): string {
  const alias = (given.database ?? given.location)?.values[0];
  if (!alias) throw new ScriptError(at, `${words} names no database.`, 'Add DB or DBALIAS, and its name.');
  if (given.schema) checkSchema(session, given.schema.values[0]!);
  return session.database({ at: alias.at, parts: [{ text: alias.text, quoted: false }] });
}

function controlTablesOf(session: Session, statement: Statement) {
  const item = statement.values[0]!;
  const [side] = SIDES_OF[item.keyword!] ?? [];
  return side
    ? [{ side, database: session.server(side, statement) }]
    : SIDES.map((one) => ({ side: one, database: session.node(item) }));
}

/** All that scripts have defined there goes with them. */
function dropControlTables(session: Session, statement: Statement): void {
  for (const { database, side } of controlTablesOf(session, statement)) {
    for (const definition of session.definitions.filter((one) => placesOf(one, side).includes(database))) {
      if (!definition.settings)
        throw new ScriptError(
          statement.at,
          `${definition.name} of the configuration file needs these control tables.`,
          'Use `qrelay teardown`.',
        );
      session.remove(definition);
    }
    session.controlTables.set(`${side} ${database}`, { database, side, exist: false });
  }
}

const nothing = () => {};

const HANDLERS: Record<Kind, (session: Session, statement: Statement) => void> = {
  nothing,
  quit: nothing,
  include: nothing,
  setServer(session, statement) {
    const database = serverOf(session, statement);
    for (const side of SIDES_OF[statement.values[0]!.text.toUpperCase()]!) session.servers[side] = database;
  },
  unsetServer(session, { values }) {
    for (const side of SIDES_OF[values[0]!.text.toUpperCase()]!) session.servers[side] = undefined;
  },
  setSchema: (session, { values }) => checkSchema(session, values[0]!),
  setRun(session, { values }) {
    session.isLater = values[0]!.keyword === 'LATER';
  },
  createControlTables(session, statement) {
    for (const one of controlTablesOf(session, statement))
      session.controlTables.set(`${one.side} ${one.database}`, { ...one, exist: true });
  },
  dropControlTables,
  createMap,
  alterMap,
  dropMap,
  createTables,
  alterTable,
  dropTables,
  setState,
  setGroup(session, { values }) {
    session.group = values[0]!.text;
  },
  addNode: (session, { values }) => addNode(session, values[0]!),
  setNode: (session, statement) => session.nodes.set(Number(statement.values[0]!.text), serverOf(session, statement)),
  setConnection,
  setTables,
  setReference,
  createTwoWay,
  alterTwoWay,
  dropTwoWay,
  dropGroup,
};

/** Works out what the script comes to, and changes nothing. */
export function followScript({ statements, notes }: Script, world: World) {
  const session = new Session(world, notes.add);
  let isDeferred = false;
  for (const statement of statements) {
    HANDLERS[statement.kind](session, statement);
    isDeferred ||=
      session.isLater && /^(CREATE|ALTER|DROP|START|STOP|LOAD) /.test(statement.words) && statement.kind !== 'nothing';
  }
  for (const definition of session.definitions) {
    if (definition.section === 'publications') checkPublication(session, definition);
    const at = session.placeOf(definition);
    if (at && !definition.rules && !session.carriers.has(definition))
      notes.add(at, `${definition.name} has no table yet, so its queue is not made.`);
  }
  const definitions: Definition[] = session.definitions
    .filter(({ settings, rules }) => settings || rules?.length)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const { aliases, controlTables, stateChanges, locate } = session;
  return { definitions, aliases, controlTables: [...controlTables.values()], stateChanges, isDeferred, locate };
}

export type Outcome = ReturnType<typeof followScript>;
