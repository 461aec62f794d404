import type { ColumnDefault } from '../engines/cutover.ts';
import { type Column, formatTableName } from '../model/table.ts';
import type { SequenceNames } from './goals.ts';
import { labelOf, type Pair, placeOf, type Sides } from './pairs.ts';
import type { CutoverPlan } from './plan.ts';

const TRUTH: Record<string, boolean> = { true: true, false: false, 1: true, 0: false };
const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** A default that the target has of its own is kept. */
export async function planDefaults(plan: CutoverPlan, sides: Sides, pair: Pair, sequences: SequenceNames) {
  const { cutover } = sides.target;
  for (const given of pair.atSource.defaults) {
    const place = placeOf(pair, given.column);
    if (!place || place.column.generated) continue;
    const isOwn = ({ column }: { column: string }) => column === place.column.name;
    const uses = pair.atSource.counters.filter(({ column }) => column === given.column);
    const isNumbered = pair.atTarget.counters.some((use) => isOwn(use) && use.counter.kind === 'identity');
    if (isNumbered || pair.atTarget.defaults.some(isOwn) || (!sides.alike && uses.some(({ isDirect }) => isDirect)))
      continue;
    let expression = sides.alike ? given.expression : translate(sides, given, place.column);
    if (expression === undefined) {
      plan.leftBehind.push(
        `default of ${labelOf(pair.source, given.column)}: ${given.expression} has no sure equal at the target`,
      );
      continue;
    }
    for (const { counter } of uses) {
      const name = sequences.get(formatTableName(counter.name));
      if (name) expression = cutover.sequences!.redirect(expression, counter.name, name);
    }
    if (sides.alike) plan.needs.push(given.needs);
    const sql = await cutover.setDefault(place, expression);
    plan.changes.push({ summary: `Set the default of ${labelOf(pair.target, place.column.name)}`, sql });
  }
}

function translate({ target }: Sides, { portable }: ColumnDefault, column: Column): string | undefined {
  const { kind } = column;
  if (portable === undefined) return undefined;
  if (portable === 'now') return /^(date|time)/.test(kind) ? target.cutover.now(column) : undefined;
  const { constant } = portable;
  if (kind === 'boolean' || kind === 'integer' || kind === 'decimal' || kind === 'float') {
    const truth = Object.hasOwn(TRUTH, constant) ? TRUTH[constant] : undefined;
    if (kind === 'boolean') return truth === undefined ? undefined : String(truth).toUpperCase();
    return NUMBER.test(constant) ? constant : truth === undefined ? undefined : String(Number(truth));
  }
  const literal = target.db.dialect.literal(constant);
  // Zero dates, and words such as infinity, are one engine's own.
  if (kind === 'date' || kind === 'timestamp')
    return /^(?!0000)\d{4}-\d\d-\d\d( [\d:.]+)?$/.test(constant)
      ? `${constant.includes(' ') ? 'TIMESTAMP' : 'DATE'} ${literal}`
      : undefined;
  return ['text', 'enum', 'uuid', 'json', 'time'].includes(kind) ? literal : undefined;
}
