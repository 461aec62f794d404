import { isDeepStrictEqual } from 'node:util';
import { type Definition, isPattern, PUBLICATION_WIDE, type Rule } from '../config/definitions.ts';
import { parseTablePattern } from '../config/table-pattern.ts';
import { formatTableName, sameName } from '../model/table.ts';
import { hasGivenName, resolveTables } from '../schema/resolve-tables.ts';
import { targetNameOf } from '../schema/target-name.ts';
import { sectionOf } from './maps.ts';
import { chosenMembers, claimsOf, type Member, membersOf, membersOfRule, notScripted, scopeOf } from './members.ts';
import { withPublicationOptions, withSubscriptionOptions } from './rules.ts';
import type { Session } from './session.ts';
import type { Given, Statement } from './statements.ts';
import { type Place, ScriptError } from './syntax.ts';
import { compact, flagOf, sameWord, tablesOf, textOf } from './values.ts';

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

export function keepStopped(session: Session, definition: Definition, rule: Rule, at: Place): void {
  for (const { source, name } of membersOf(session, definition).filter((member) => member.rule === rule))
    session.stateChanges.push({ verb: 'STOP', at, definition, source, name });
}

/** Returns false if it was there already, as it is when a script is run again. */
export function addRule(session: Session, definition: Definition, rule: Rule): boolean {
  const at = session.placeOf(rule, 'table')!;
  const rules = definition.rules ?? [];
  const isSame = (other?: Rule) =>
    isDeepStrictEqual({ ...other, except: 0, table: 0 }, { ...rule, except: 0, table: 0 });
  const exists = (what: string) =>
    new ScriptError(
      at,
      `${definition.name} has ${what} already, with other options.`,
      'ALTER it, DROP it first, or give this one a name of its own.',
    );
  const catalog = session.catalogs.get(definition.sources[0]!);
  // The validator finds the faults of its other settings.
  const [problem] = catalog
    ? resolveTables([{ table: rule.table }], catalog.tables, [], catalog.defaultSchema).problems
    : [];
  if (problem) throw new ScriptError(at, problem.problem, problem.remedy);
  if (isPattern(rule)) {
    const twin = rules.find(({ table, name }) => sameWord(table, rule.table) && sameWord(name, rule.name));
    if (twin && !isSame(twin)) throw exists(rule.table);
    if (twin) return false;
  } else {
    const { id, name, source } = membersOfRule(session, definition, rule)[0]!;
    const twin = claimsOf(session, definition).find((member) => member.id === id);
    if (twin && !twin.rule) throw notScripted(at, twin);
    if (twin && !sameWord(formatTableName(twin.source), formatTableName(source)))
      throw new ScriptError(
        session.placeOf(rule, 'name')!,
        `${definition.name} has a ${name} already.`,
        'Choose another name.',
      );
    if (twin && !isPattern(twin.rule!)) {
      if (isSame(twin.rule)) return false;
      throw exists(rule.name ?? rule.table);
    }
    if (compareWithStored(session, definition, rule))
      session.note(at, `${name} is dropped and created by one script, so it goes on, and is not loaded again.`);
  }
  rules.push(rule);
  definition.rules = rules;
  expectTargets(session, definition, rule);
  return true;
}

/** A later statement may read a table that this rule will create. */
function expectTargets(session: Session, definition: Definition, rule: Rule): void {
  const from = session.catalogs.get(definition.sources[0]!);
  const setting = rule.target as string | undefined;
  // The validator reports a target that is malformed.
  if (!from || rule.type === 'procedure' || (setting !== undefined && !parseTablePattern(setting))) return;
  for (const database of definition.targets) {
    const to = session.catalogs.get(database);
    if (!to || to === from) continue;
    for (const { source } of membersOfRule(session, definition, rule)) {
      const target = targetNameOf(source, setting, { from, to }, to.tables);
      if (!to.tables.some((table) => sameName(table, target))) to.tables.push(target);
    }
  }
}

/** Only a script's net effect is carried out, and a subscription cannot move. Returns whether it stood before. */
function compareWithStored(session: Session, definition: Definition, rule: Rule): boolean {
  const stored = session.world.definitions.find(({ name }) => name === definition.name);
  const earlier = stored?.rules?.find(({ table, name }) => sameWord(name, rule.name) && sameWord(table, rule.table));
  const identity = (one: Rule) => JSON.stringify([one.target, one.type]).toLowerCase();
  if (!earlier || identity(earlier) === identity(rule)) return earlier !== undefined;
  const remedy = 'DROP it in one script, and CREATE it in the next.';
  throw new ScriptError(
    session.placeOf(rule, 'target')!,
    `the target of ${rule.name ?? rule.table} cannot be changed.`,
    remedy,
  );
}

export function alterTable(session: Session, statement: Statement): void {
  const { at, given, values } = statement;
  const name = { ...statement, at: values[0]!.at };
  const [member] = chosenMembers(session, sectionOf(statement), { name, map: given.map }, at);
  replaceRule(session, member!, at, given, (rule) => withOptions(session, member!.definition, rule, given));
}

/** A table that a pattern brought in gets a rule of its own. */
export function replaceRule(
  session: Session,
  member: Member,
  at: Place,
  given: Given,
  change: (rule: Rule) => Rule,
): void {
  const { definition, rule, source } = member;
  if (!rule) throw notScripted(at, member);
  const own = isPattern(rule) ? compact({ ...rule, table: formatTableName(source), except: undefined }) : rule;
  const changed = session.placed(change(own), at, given);
  compareWithStored(session, definition, changed);
  definition.rules = isPattern(rule)
    ? [...definition.rules!, changed]
    : definition.rules!.map((one) => (one === rule ? changed : one));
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

export function dropMember(session: Session, member: Member, at: Place): void {
  const { definition, id, source } = member;
  if (!member.rule) throw notScripted(at, member);
  definition.rules = definition.rules!.flatMap((rule) => {
    const tables = membersOfRule(session, definition, rule);
    const isConverted = isPattern(rule) && !rule.name && !hasGivenName(member) && session.catalogs.size === 0;
    if (!isConverted && !tables.some((table) => table.id === id)) return [rule];
    return tables.length === 1 ? [] : [{ ...rule, except: [...(rule.except ?? []), formatTableName(source)] }];
  });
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

/** What can be judged only once the script has ended, since its statements take one table at a time. */
export function checkPublication(session: Session, definition: Definition): void {
  const { name, rules = [] } = definition;
  for (const key of PUBLICATION_WIDE) {
    const standard = definition.settings ? rules[0] : session.settingsOf(definition);
    const odd = rules.find((rule) => rule[key] !== standard![key]);
    const at =
      odd &&
      (session.placeOf(odd, key) ??
        session.placeOf(
          rules.find((rule) => session.placeOf(rule)),
          key,
        ));
    const words = key === 'beforeValues' ? 'BEFORE VALUES' : 'CHANGED COLS ONLY';
    if (at)
      throw new ScriptError(
        at,
        `the PUBs of ${name} differ in ${words}.`,
        'Make them agree, or give each kind a PUBQMAP of its own.',
      );
  }
  const changes = session.stateChanges.filter((change) => change.definition === definition);
  const last = new Map(changes.map((change) => [change.name, change]));
  const stop = [...last.values()].find(({ verb }) => verb === 'STOP');
  if (stop && membersOf(session, definition).some((member) => last.get(member.name)?.verb !== 'STOP'))
    throw new ScriptError(
      stop.at,
      `the PUBs of ${name} can only be stopped together.`,
      'Stop them all, or DROP this one.',
    );
}
