import type { ForeignKey } from '../engines/cutover.ts';
import { findByName } from '../model/names.ts';
import { formatTableName, sameName, type Table } from '../model/table.ts';
import type { Pair, Sides } from './pairs.ts';
import type { CutoverPlan } from './plan.ts';

const MAX_NAME_BYTES = 63;

/** A name that has grown too long is left to the server. */
function addConstraint(sides: Sides, pair: Pair, name: string | undefined, definition: string): string[] {
  const { quote, table } = sides.target.db.dialect;
  const own = name && sides.nameFor(name, pair);
  const named = own && Buffer.byteLength(own) <= MAX_NAME_BYTES ? `CONSTRAINT ${quote(own)} ` : '';
  return [`ALTER TABLE ${table(pair.target)} ADD ${named}${definition}`];
}

export function planChecks(plan: CutoverPlan, sides: Sides, pair: Pair): void {
  for (const { name, definition, needs } of pair.atSource.checks) {
    const names = name === undefined ? [] : [name, sides.nameFor(name, pair)];
    if (pair.atTarget.checks.some((own) => own.definition === definition || names.includes(own.name!))) continue;
    if (!sides.alike) {
      plan.leftBehind.push(`check on ${formatTableName(pair.source)}: ${definition} is in the source's own SQL`);
      continue;
    }
    plan.needs.push(needs);
    const summary = `Add the check ${name ?? definition} to ${formatTableName(pair.target)}`;
    plan.changes.push({ summary, sql: addConstraint(sides, pair, name, definition) });
  }
}

/** The target's columns of those names, as SQL lists them. Undefined if it lacks one. */
function listOf({ target }: Sides, table: Table, names: string[]): string | undefined {
  const columns = names.map((name) => findByName(table.columns, name));
  return columns.every(Boolean) ? columns.map((column) => target.db.dialect.quote(column!.name)).join(', ') : undefined;
}

/** A table made from another engine's has only its main key, and plain indexes in place of the others. */
export function planUniqueKeys(plan: CutoverPlan, sides: Sides, pair: Pair): void {
  const idOf = (columns: string[]) =>
    columns
      .map((name) => name.toLowerCase())
      .sort()
      .join(', ');
  const present = new Set(pair.target.uniqueKeys.map(({ columns }) => idOf(columns)));
  const whole = pair.atSource.uniqueKeys?.map(idOf);
  for (const { columns } of pair.source.uniqueKeys) {
    if (present.has(idOf(columns))) continue;
    present.add(idOf(columns));
    const label = `unique key (${columns.join(', ') || 'on an expression'})`;
    const list = listOf(sides, pair.target, columns);
    const own = columns.map((name) => findByName(pair.target.columns, name));
    const nullsAgree = sides.alike || sides.target.cutover.distinctNulls || own.every((column) => !column?.nullable);
    const fits = sides.alike || own.every((column) => column && sides.target.cutover.canIndex(column));
    if (list && nullsAgree && fits && (whole?.includes(idOf(columns)) ?? true)) {
      const summary = `Add the ${label} to ${formatTableName(pair.target)}`;
      plan.changes.push({ summary, sql: addConstraint(sides, pair, undefined, `UNIQUE (${list})`) });
    } else plan.leftBehind.push(`${label} of ${formatTableName(pair.source)}: it has no sure equal at the target`);
  }
}

export function planForeignKeys(plan: CutoverPlan, sides: Sides, pair: Pair): void {
  const { table } = sides.target.db.dialect;
  const list = (owner: Table, names: string[]) => listOf(sides, owner, names);
  for (const key of pair.atSource.foreignKeys.filter(({ enable }) => !enable)) {
    const parent = sides.twins.get(formatTableName(key.parent));
    const columns = list(pair.target, key.columns);
    const isTwin = (own: ForeignKey) =>
      list(pair.target, own.columns) === columns && (!parent || sameName(own.parent, parent));
    const label = `foreign key ${key.name ?? `(${key.columns.join(', ')})`}`;
    const leave = (reason: string) => plan.leftBehind.push(`${label} of ${formatTableName(pair.source)}: ${reason}`);
    // Worked out first, so that an action which the target lacks is named on every run.
    const rules = key.special ?? actionsOf(key, sides, leave);
    const twin = pair.atTarget.foreignKeys.find(isTwin);
    if (twin?.enable)
      plan.changes.push({ summary: `Enforce the ${label} on ${formatTableName(pair.target)}`, sql: [twin.enable] });
    if (twin) continue;
    const parentColumns = parent && list(parent, key.parentColumns);
    if (!parent) leave(`${formatTableName(key.parent)} is not replicated`);
    else if (!columns || !parentColumns) leave('the target lacks one of its columns');
    else if (key.special && !sides.alike) leave(`${key.special} has no sure equal at the target`);
    else {
      const definition = `FOREIGN KEY (${columns}) REFERENCES ${table(parent)} (${parentColumns}) ${rules}`.trimEnd();
      const summary = `Add the ${label} to ${formatTableName(pair.target)}`;
      plan.changes.push({ summary, sql: addConstraint(sides, pair, key.name, definition) });
    }
  }
}

/** Without an action that the target lacks, the key still refuses what it would have passed on. */
function actionsOf(key: ForeignKey, { target }: Sides, leave: (reason: string) => void): string {
  const clauses = (['onDelete', 'onUpdate'] as const).flatMap((event) => {
    const clause = `ON ${event.slice(2).toUpperCase()} ${key[event]}`;
    if (target.cutover.actions[event].includes(key[event])) return [clause];
    if (key[event] !== 'NO ACTION' && key[event] !== 'RESTRICT') leave(`the target has no ${clause}`);
    return [];
  });
  return clauses.join(' ');
}
