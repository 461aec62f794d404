import { findByName } from '../model/names.ts';
import type { ColumnType } from '../model/table.ts';
import type { Expression, Journal, LookUp, Scope, Value } from './expression.ts';
import { didYouMean, Mistake } from './syntax/mistake.ts';
import type { Name } from './syntax/tree.ts';
import { strict, type Term } from './term.ts';
import { respeller, unchanged } from './values/casts.ts';
import { standard, TEXT, TIMESTAMPTZ } from './values/types.ts';

const varchar = (size: number) => standard({ kind: 'text', size, padded: false });

export const FIELDS: Record<string, [ColumnType, (journal: Journal) => Value]> = {
  $OPERATION: [varchar(1), ({ operation }) => operation],
  $AUTHID: [TEXT, ({ user }) => user],
  '&TIMSTAMP': [TIMESTAMPTZ, ({ time }) => time],
  '&CCID': [TEXT, ({ isRefresh, transactionId }) => (isRefresh ? '0' : transactionId)],
  '&ENTTYP': [varchar(2), ({ entryType }) => entryType],
  '&CODE': [varchar(1), ({ isRefresh }) => (isRefresh ? 'U' : 'R')],
  '&USER': [TEXT, ({ user }) => user],
};

type Columns = Scope['columns'];

export function findColumn(columns: Columns, { text, isQuoted }: Name['parts'][number]): Columns[number] | undefined {
  return isQuoted ? columns.find(({ name }) => name === text) : findByName(columns, text);
}

export function noSuchColumn(columns: Columns, text: string, at: number, more = ''): Mistake {
  const names = columns.map(({ name }) => name);
  const alike = names.filter((name) => name.toLowerCase() === text.toLowerCase());
  if (alike.length > 1) return new Mistake(`${text} could be ${alike.join(' or ')}`, 'Write the exact name.', at);
  return new Mistake(`There is no column ${text}`, didYouMean(text, names) + more, at);
}

/** A value from a database. */
export function stored(column: ColumnType, run: Term['run']): Term {
  const term = { type: standard(column), run };
  const respell = respeller(column);
  return respell === unchanged ? term : strict(term.type, [term], respell);
}

/** Makes the terms that read from outside an expression, and keeps account of what they read. */
export class References {
  readonly lookUps: LookUp[] = [];
  isVolatile = false;
  private readonly columns = new Set<number>();
  private readonly beforeColumns = new Set<number>();

  constructor(readonly scope: Scope) {}

  column({ parts, at, written, mayBeText }: Name, isBefore = false): Term {
    const image = parts
      .slice(0, -1)
      .map(({ text }) => text.toUpperCase())
      .join('.');
    if (parts.length > 1 && image !== 'OLD' && image !== 'NEW')
      throw new Mistake(
        `${written} has a qualifier other than OLD or NEW`,
        'Write the column alone, or use %GETCOL.',
        at,
      );
    const { columns } = this.scope;
    const column = findColumn(columns, parts.at(-1)!);
    if (!column)
      throw noSuchColumn(columns, parts.at(-1)!.text, at, mayBeText ? " For text, use 'single quotes'." : '');
    const index = columns.indexOf(column);
    if (!isBefore && image !== 'OLD') {
      this.columns.add(index);
      return stored(column, (row) => row.value(index));
    }
    this.beforeColumns.add(index);
    this.isVolatile = true;
    return stored(column, (row) => row.before(index));
  }

  field(written: string, at: number): Term {
    const name = written.toUpperCase();
    const field = FIELDS[name];
    if (!field)
      throw new Mistake(`There is no field ${written}`, `The fields are ${Object.keys(FIELDS).join(', ')}.`, at);
    const [type, read] = field;
    this.isVolatile = true;
    // Most engines number their transactions, but not all.
    return { ...stored(type, (row) => read(row.journal())), isUntyped: name === '&CCID' };
  }

  expression({ type, run }: Term): Expression {
    const sorted = (indexes: Set<number>) => [...indexes].sort((a, b) => a - b);
    const { lookUps, isVolatile } = this;
    return {
      type,
      columns: sorted(this.columns),
      beforeColumns: sorted(this.beforeColumns),
      lookUps,
      isVolatile,
      evaluate: run,
    };
  }
}
