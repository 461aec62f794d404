import { type Definition, isPattern, type Rule } from '../config/definitions.ts';
import { sectionOf } from './maps.ts';
import { chosenMembers, scopeOf } from './members.ts';
import { addRule, dropMember, keepStopped, replaceRule } from './rule-edits.ts';
import { withPublicationOptions, withSubscriptionOptions } from './rules.ts';
import type { Session } from './session.ts';
import type { Given, Statement } from './statements.ts';
import { ScriptError } from './syntax.ts';
import { compact, flagOf, tablesOf, textOf } from './values.ts';

function withOptions(session: Session, definition: Definition, rule: Rule, given: Given): Rule {
  return definition.section === 'publications'
    ? withPublicationOptions(rule, given, session.settingsOf(definition).format)
    : withSubscriptionOptions(rule, given);
}

/** Consumers get what IBM would send them. On a publication of the file, they get what the file says. */
function defaultsOf(session: Session, definition: Definition) {
  if (definition.section !== 'publications') return {};
  const { format, beforeValues = false, changedColumnsOnly = format !== 'csv' } = session.settingsOf(definition);
  return { beforeValues, changedColumnsOnly };
}

export function createTables(session: Session, statement: Statement): void {
  const { members, words } = statement;
  if (members.length === 0) throw new ScriptError(statement.at, `${words} names no table.`, 'Add one in parentheses.');
  for (const { at, given } of members) {
    const map = given.map ?? statement.given.map;
    if (!map)
      throw new ScriptError(at, 'no queue map is named.', `Add USING ${words.includes('PUB') ? 'PUB' : 'REPL'}QMAP.`);
    const definition = session.require(sectionOf(statement), map.values[0]!);
    const table = tablesOf(given, at);
    // One name cannot serve for several tables, so it starts each of theirs.
    const name = given.name && `${textOf(given.name)}${isPattern({ table }) ? '*' : ''}`;
    const rule = withOptions(session, definition, compact({ table, name, ...defaultsOf(session, definition) }), given);
    if (addRule(session, definition, session.placed(rule, at, given)) && flagOf(given.starts) === false)
      keepStopped(session, definition, rule, given.starts!.at);
  }
}

export function alterTable(session: Session, statement: Statement): void {
  const { at, given, values } = statement;
  const name = { ...statement, at: values[0]!.at };
  const [member] = chosenMembers(session, sectionOf(statement), { name, map: given.map }, at);
  replaceRule(session, member!, at, given, (rule) => withOptions(session, member!.definition, rule, given));
}

const choicesOf = ({ at, given, members }: Statement) =>
  members.length === 0
    ? [{ at, given }]
    : members.map((member) => ({ ...member, given: { ...given, ...member.given } }));

export function dropTables(session: Session, statement: Statement): void {
  const section = sectionOf(statement);
  for (const { at, given } of choicesOf(statement)) {
    if (given.all) {
      for (const definition of scopeOf(session, section, given)) definition.rules &&= [];
    } else for (const member of chosenMembers(session, section, given, at)) dropMember(session, member, at);
  }
}

export function setState(session: Session, statement: Statement): void {
  if (session.catalogs.size === 0) {
    session.note(statement.at, `${statement.words} is passed over, since the file holds no run state.`);
    return;
  }
  const verb = statement.values[0]!.keyword as 'START' | 'STOP' | 'DONE';
  for (const { at, given } of choicesOf(statement)) {
    for (const { definition, source, name } of chosenMembers(session, sectionOf(statement), given, at))
      session.stateChanges.push({ verb, at, definition, source, name });
  }
}
