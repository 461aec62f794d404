import type { Value } from '../expressions/expression.ts';
import { DELETE, INSERT, TRUNCATE } from '../model/change.ts';
import { UsageError } from '../model/errors.ts';
import { formatPosition } from '../model/position.ts';
import type { Reshaping } from '../model/reshaping.ts';
import type { ColumnType } from '../model/table.ts';
import type { ChangeRow } from './change-row.ts';
import type { ColumnMapper } from './mapped-columns.ts';
import { isUnsent, type Output, readerOf, textOf } from './output.ts';

// The columns that each target type adds.

const BIGINT: ColumnType = { type: 'bigint', kind: 'integer', size: 8 };
const MOMENT: ColumnType = { type: 'timestamp with time zone', kind: 'timestamptz', scale: 6 };

/** What is being written for a change, which is not always the change itself. */
export interface Entry {
  operation: number;
  sequence: number;
}

export interface OwnOutput extends Output {
  /** A target that the user made may do without it. */
  isOptional?: boolean;
}

const own = (name: string, type: ColumnType, compute: (row: ChangeRow) => Value, isOptional = false): OwnOutput => ({
  name,
  type,
  compute,
  inputs: [],
  isVolatile: true,
  isOptional,
});

function positionReader(): (row: ChangeRow) => string {
  let [position, text] = [-1n, ''];
  return ({ transaction }) => {
    if (transaction.position !== position)
      [position, text] = [transaction.position, formatPosition(transaction.position)];
    return text;
  };
}

export const auditOutputs = (entry: Entry): OwnOutput[] => [
  own('audtime', MOMENT, (row) => row.time),
  own('audtype', textOf(2), (row) => row.entryType),
  own('auduser', textOf(128), ({ transaction }) => transaction.user ?? null, true),
  own('audposition', textOf(32), positionReader(), true),
  own('audsequence', BIGINT, () => String(entry.sequence), true),
];

/** The prefix takes the name's letter case, so that the whole needs no quotes if the name needed none. */
export const prefixed = (prefix: string, name: string) =>
  (name === name.toLowerCase() ? prefix.toLowerCase() : name === name.toUpperCase() ? prefix.toUpperCase() : prefix) +
  name;

export function ccdOutputs({ ccd }: Reshaping, outputs: Output[], entry: Entry): OwnOutput[] {
  const olds = (ccd?.beforePrefix ? outputs.filter(({ isVolatile }) => !isVolatile) : []).map((output) => {
    const read = readerOf(output);
    return own(prefixed(ccd!.beforePrefix!, output.name), output.type, (row) => {
      if (entry.operation === INSERT || entry.operation === TRUNCATE) return null;
      row.show(true);
      const old = isUnsent(output, row) ? null : read(row);
      row.show(entry.operation === DELETE);
      return old;
    });
  });
  return [
    ...olds,
    own('ibmsnap_commitseq', textOf(32), positionReader()),
    own('ibmsnap_intentseq', BIGINT, () => String(entry.sequence)),
    own('ibmsnap_operation', textOf(1), () => String.fromCharCode(entry.operation)),
    own('ibmsnap_logmarker', MOMENT, (row) => row.time),
    own('ibmsnap_authid', textOf(128), ({ transaction }) => transaction.user ?? null, true),
  ];
}

/** A row's share of its group: the group's columns, then what it adds to each total. */
export function summaryOutputs({ summary }: Reshaping, mapper: ColumnMapper): Output[] {
  const { groupBy, sum, count } = summary!;
  const groups = Object.entries(groupBy).map(([name, setting]) => mapper.derived('summary.groupBy', name, setting));
  const sums = Object.entries(sum).map(([name, setting]): Output => {
    const output = mapper.derived('summary.sum', name, setting);
    const { kind, scale = kind === 'integer' ? 0 : undefined } = output.type;
    if (kind !== 'integer' && kind !== 'decimal')
      throw new UsageError(
        `summary.sum.${name}: it is ${output.type.type}, which cannot be added up exactly.`,
        'Cast it to a decimal.',
      );
    const read = readerOf(output);
    const type: ColumnType =
      scale === undefined
        ? { type: 'numeric', kind: 'decimal' }
        : { type: `numeric(31,${scale})`, kind: 'decimal', size: 31, scale };
    return { ...output, type, compute: (row) => read(row) ?? '0' };
  });
  const unsteady = [...groups, ...sums].find(({ isVolatile }) => isVolatile);
  if (unsteady)
    throw new UsageError(
      `summary: ${unsteady.name} may depend on nothing but the row, or it could not be taken out of its group again.`,
      'Leave out look-ups, old values and times.',
    );
  return [...groups, ...sums, { name: count, type: BIGINT, inputs: [], compute: () => '1' }];
}
