import { isDeepStrictEqual } from 'node:util';
import { type Definition, isPattern, type Rule } from '../config/definitions.ts';
import { parseTablePattern } from '../config/table-pattern.ts';
import { formatTableName, sameName } from '../model/table.ts';
import { hasGivenName, resolveTables } from '../schema/resolve-tables.ts';
import { targetNameOf } from '../schema/target-name.ts';
import { claimsOf, type Member, membersOf, membersOfRule, notScripted } from './members.ts';
import type { Session } from './session.ts';
import type { Given } from './statements.ts';
import { type Place, ScriptError } from './syntax.ts';
import { compact, sameWord } from './values.ts';

// Changes to a definition's list of rules, whichever kind of statement asks for them.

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
