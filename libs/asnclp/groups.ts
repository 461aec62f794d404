import type { Definition, Section } from '../config/definitions.ts';
import type { Settings } from '../config/read-file.ts';
import { ownedByFile } from './maps.ts';
import { type Member, membersOf, membersOfRule } from './members.ts';
import { addRule, dropMember, keepStopped, replaceRule } from './rule-edits.ts';
import type { Session } from './session.ts';
import type { Statement } from './statements.ts';
import { type Place, ScriptError } from './syntax.ts';
import { readTwoWayOptions, withTwoWayOptions } from './two-way-options.ts';
import { compact, flagOf, sameWord, tablesOf } from './values.ts';

const groupSection = ({ values }: Statement): Section => (values[0]!.keyword === 'B' ? 'bidirectional' : 'peers');

function chosenTables(session: Session, { at, members }: Statement) {
  const listed = members.map(({ at, given }) => ({
    at,
    given,
    table: tablesOf(given, at),
    copy: undefined,
    database: given.node && session.node(given.node.values[0]!),
  }));
  const tables = listed.length > 0 ? listed : session.tables.map((one) => ({ ...one, given: {} }));
  if (tables.length > 0) return tables;
  throw new ScriptError(
    at,
    'no table is named.',
    'Put SET TABLES or SET REFERENCE TABLE before it, or add FOR TABLES.',
  );
}

/** The one that SET SUBGROUP names, or else those among the nodes that are set. */
function groupsOf(session: Session, section?: Section): Definition[] {
  const nodes = [...session.nodes.values()];
  return session.definitions.filter(
    (one) =>
      (section ? one.section === section : one.section === 'bidirectional' || one.section === 'peers') &&
      (session.group
        ? sameWord(one.name, session.group)
        : nodes.length > 0 && nodes.every((node) => one.sources.includes(node))),
  );
}

export function createTwoWay(session: Session, statement: Statement): void {
  const { at } = statement;
  const section = groupSection(statement);
  const tables = chosenTables(session, statement);
  const all = [...session.nodes.values()];
  if (section === 'bidirectional' ? all.length !== 2 : all.length < 2) {
    const needed = section === 'peers' ? 'two nodes or more' : 'two nodes';
    throw new ScriptError(
      at,
      `${statement.words} needs ${needed}, and has ${all.length}.`,
      'Name each with SET BIDI NODE, SET PEER NODE or SET MULTIDIR SCHEMA.',
    );
  }
  const options = readTwoWayOptions(session, statement, all, tables[0]!.database ?? all[0]!);
  const nodes = [options.first, ...all.filter((node) => node !== options.first)];
  const name = session.group ?? groupsOf(session, section)[0]?.name ?? nodes.join('_');
  const group =
    session.find(name) ??
    newGroup(session, statement, { section, name, sources: nodes, targets: nodes }, options.winner);
  const { winner } = session.settingsOf(group);
  const refuse = (problem: string) =>
    new ScriptError(at, `${group.name} ${problem}.`, 'Put these tables in another SUBGROUP.');
  if (group.section !== section || [...group.sources].sort().join() !== [...nodes].sort().join())
    throw refuse('exists already, as another kind or among other nodes');
  if (options.winner && options.winner !== winner) throw refuse(`lets ${winner} win its conflicts`);
  if (group.sources[0] !== nodes[0] && options.loads) throw refuse(`is loaded from ${group.sources[0]}`);
  for (const { table, copy, given: own, at: place } of tables) {
    if (copy && section === 'peers')
      throw new ScriptError(copy.at, 'among peers, a table has the same name at every node.', 'Rename it there.');
    // A group's rules name the tables as its first node has them.
    const names = !copy
      ? { table }
      : copy.database === group.sources[0]
        ? { table: copy.table, target: table }
        : { table, target: copy.table };
    const given = { ...options.given, ...own };
    const rule = session.placed(withTwoWayOptions(names, given), place, given);
    if (addRule(session, group, rule) && flagOf(given.starts) === false) keepStopped(session, group, rule, at);
  }
}

function newGroup(session: Session, { at }: Statement, group: Definition, winner?: string): Definition {
  const { section, name, sources } = group;
  const carriers = session.definitions.filter(
    (one) =>
      one.section === 'queueMaps' &&
      one.settings &&
      !one.rules &&
      [...one.sources, ...one.targets].every((end) => sources.includes(end)),
  );
  for (const carrier of carriers) session.carriers.add(carrier);
  if (carriers[0]) {
    const names = carriers.map((one) => one.name).join(', ');
    session.note(at, `${name} has queue maps of its own, which take their settings from ${names}.`);
  }
  const most = (key: string) =>
    Math.max(0, ...carriers.map(({ settings }) => Number(settings![key] ?? 0))) || undefined;
  const numbers = [...session.nodes].map(([number, node]) => [node, number] as const);
  // The first is the one that the others are loaded from.
  numbers.sort(([a], [b]) => sources.indexOf(a) - sources.indexOf(b));
  if (section === 'bidirectional' && !winner)
    session.note(at, `No CONFLICT ACTION is given, so ${sources[0]} wins conflicts.`);
  const ends: Settings =
    section === 'peers' ? { nodes: Object.fromEntries(numbers) } : { nodes: sources, winner: winner ?? sources[0] };
  group.settings = compact({ ...ends, agents: most('agents'), maxMessageKb: most('maxMessageKb') });
  session.definitions.push(session.placed(group, at, {}));
  return group;
}

function groupMembers(session: Session, statement: Statement): Member[] {
  const groups = groupsOf(session, groupSection(statement));
  return chosenTables(session, statement).flatMap(({ at, table }) => {
    const found = groups.flatMap((group) => {
      const ids = new Set(membersOfRule(session, group, { table }).map(({ id }) => id));
      return membersOf(session, group).filter(({ id }) => ids.has(id));
    });
    if (found.length > 0) return found;
    throw new ScriptError(
      at,
      `${table} has no QSUB of SUBTYPE ${statement.values[0]!.keyword}.`,
      'Check SET SUBGROUP and the nodes.',
    );
  });
}

export function alterTwoWay(session: Session, statement: Statement): void {
  const { at } = statement;
  for (const member of groupMembers(session, statement)) {
    const { definition } = member;
    const { given, winner } = readTwoWayOptions(session, statement, definition.sources, definition.sources[0]!);
    if (winner && winner !== session.settingsOf(definition).winner) {
      if (!definition.settings) throw ownedByFile(at, definition.name);
      definition.settings.winner = winner;
      session.note(at, `${winner} now wins the conflicts of all the tables of ${definition.name}.`);
    }
    replaceRule(session, member, at, given, (rule) => withTwoWayOptions(rule, given));
  }
}

export function dropTwoWay(session: Session, statement: Statement): void {
  for (const member of groupMembers(session, statement)) dropMember(session, member, statement.at);
}

export function dropGroup(session: Session, { at }: { at: Place }): void {
  const [group, second] = groupsOf(session);
  if (!group || second)
    throw new ScriptError(
      at,
      group ? 'these nodes have several groups.' : 'there is no such group.',
      'Name it with SET SUBGROUP.',
    );
  if (!group.settings) throw ownedByFile(at, group.name);
  session.remove(group);
}
