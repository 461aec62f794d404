import { type Definition, isPattern, type Rule, type Section } from '../config/definitions.ts';
import { matchTables, parseTablePattern, type TableChoice } from '../config/table-pattern.ts';
import { calledBy } from '../control/subscription-names.ts';
import { FILE_OWNER, SCRIPT_OWNER } from '../model/owners.ts';
import { formatTableName, type TableName } from '../model/table.ts';
import { hasGivenName, resolveTables } from '../schema/resolve-tables.ts';
import type { Session } from './session.ts';
import type { Given } from './statements.ts';
import { type Place, ScriptError } from './syntax.ts';
import { textOf } from './values.ts';

/** One table of a definition: what IBM calls a QSUB or a PUB. */
export interface Member {
  definition: Definition;
  name: string;
  source: TableName;
  /** The same for the same subscription, however it is spelt. */
  id: string;
  owner: string;
  /** Set if scripts own it. */
  rule?: Rule;
}

/** A script of thousands of statements asks for these again and again. */
const resolved = new WeakMap<Rule, Member[]>();

const idOf = (name: string) => (hasGivenName({ name }) ? name.toLowerCase() : name);

/** A rule that names a table always has it, even if the source does not. */
export function membersOfRule(
  { catalogs }: Session,
  definition: Definition,
  rule: Rule,
  owner: string = SCRIPT_OWNER,
): Member[] {
  const known = resolved.get(rule);
  if (known) return known;
  const catalog = catalogs.get(definition.sources[0]!);
  const choice = { table: rule.table, name: rule.name, except: rule.except, match: rule.match as TableChoice['match'] };
  const found = catalog ? resolveTables([choice], catalog.tables, [], catalog.defaultSchema).matches : [];
  const pattern = found.length > 0 || isPattern(rule) || rule.match ? undefined : parseTablePattern(rule.table);
  const own = { definition, owner, rule: owner === SCRIPT_OWNER ? rule : undefined };
  const members = found.map(({ name, table }): Member => ({ name, source: table, id: idOf(name), ...own }));
  if (pattern) {
    const source = { schema: pattern.schema?.text ?? catalog?.defaultSchema ?? '', name: pattern.name.text };
    const name = rule.name?.replaceAll('*', () => source.name) ?? formatTableName(source);
    members.push({ name, source, id: name.toLowerCase(), ...own });
  }
  resolved.set(rule, members);
  return members;
}

/** All that claim a subscription, in the order in which they count. */
export function claimsOf(session: Session, definition: Definition): Member[] {
  const subscribed = session.catalogs.get(definition.sources[0]!)?.subscribed.get(definition.name) ?? [];
  const claims: Member[] = subscribed
    .filter(({ definedBy }) => definedBy !== SCRIPT_OWNER)
    .map(({ name, source, definedBy }) => ({ name, source, id: idOf(name), definition, owner: definedBy }));
  const add = (rules: Rule[], owner?: string) => {
    for (const rule of rules) for (const member of membersOfRule(session, definition, rule, owner)) claims.push(member);
  };
  const { rules = [] } = definition;
  add(rules.filter((rule) => !isPattern(rule)));
  add(session.filedRules(definition), FILE_OWNER);
  add(rules.filter(isPattern));
  return claims;
}

export function membersOf(session: Session, definition: Definition): Member[] {
  const members = new Map<string, Member>();
  for (const claim of claimsOf(session, definition)) if (!members.has(claim.id)) members.set(claim.id, claim);
  return [...members.values()];
}

/** The named map, or else those of the capture server. */
export function scopeOf(session: Session, section: Section, { map }: Given): Definition[] {
  if (map) return [session.require(section, map.values[0]!)];
  const { source } = session.servers;
  return session.definitions.filter(
    (one) =>
      (one.section === 'publications') === (section === 'publications') && (!source || one.sources.includes(source)),
  );
}

/** Those that SUBNAME, SUBNAME LIKE or ALL mean. */
export function chosenMembers(session: Session, section: Section, given: Given, at: Place): Member[] {
  const { name, like, all, table } = given;
  const choice = name ?? table ?? like ?? all;
  const what = section === 'publications' ? 'PUB' : 'QSUB';
  if (!choice) throw new ScriptError(at, `no ${what} is named.`, `Add ${what.slice(-3)}NAME, or ALL.`);
  const members = scopeOf(session, section, given).flatMap((definition) => membersOf(session, definition));
  if (choice === all) return members;
  const text = textOf(choice)!;
  const found = choice === like ? members.filter(isLike(text)) : calledBy(members, text);
  if (found.length === 0) {
    const remedy =
      session.catalogs.size > 0 ? '`qrelay status` lists the names.' : 'Only those that this script names are known.';
    throw new ScriptError(choice.at, `there is no ${what} ${choice === like ? 'like ' : ''}${text}.`, remedy);
  }
  if (choice !== like && found.length > 1) {
    const names = found.map((member) => `${member.name} of ${member.definition.name}`).join(' or ');
    throw new ScriptError(choice.at, `${text} could mean ${names}.`, 'Use its own name, and name its queue map.');
  }
  return found;
}

function isLike(predicate: string): (member: Member) => boolean {
  const name = { text: predicate.replaceAll('%', '*').replaceAll('_', '?'), quoted: false };
  // IBM's own names for them start with the table's.
  return (member) => {
    const names = [member.name, ...(!hasGivenName(member) ? [`${member.source.name}0001`] : [])];
    return (
      matchTables(
        { name },
        names.map((one) => ({ schema: '', name: one })),
        '',
      ).length > 0
    );
  };
}

export const notScripted = (at: Place, { name, owner }: Member) =>
  new ScriptError(
    at,
    `${name} is defined by the ${owner === FILE_OWNER ? 'configuration file' : owner}.`,
    'Change it there.',
  );
