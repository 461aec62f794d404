import { isRefusal } from '../engines/engine.ts';
import { DELETE, INSERT, OPERATION_NAMES, type Operation, TRUNCATE, UPDATE } from '../model/change.ts';
import type { ShapeColumn, ShapeNote } from '../model/shape.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import type { Transaction } from '../wire/records.ts';
import { KEY_IMAGE, NEW_IMAGE, OLD_IMAGE, sameCell, UNSENT, writeCell, writeValue } from '../wire/row-images.ts';
import { ChangeRow, isRefresh, notLogged } from './change-row.ts';
import { isUnsent, type Output, typeOf } from './output.ts';
import type { Selection } from './selection.ts';

/** Takes one table's changes. `bytes` from `start` to `end` are its row images, valid only during the call. */
export type TableSink = (
  transaction: Transaction,
  operation: Operation,
  bytes: Buffer,
  start: number,
  end: number,
) => void;

const out = new ByteWriter();

/** Passes on what a selection lets through of each change. Bad data throws a refusal. */
export class Selector {
  private readonly row: ChangeRow;
  private readonly skipped: Operation[];
  private readonly keepsColumns: boolean;

  constructor(
    private readonly selection: Selection,
    private readonly sink: TableSink,
  ) {
    const { rule, inputs, outputs } = selection;
    const taken: string[] | undefined = rule.operations;
    this.row = new ChangeRow({ columns: inputs });
    this.skipped = ([INSERT, UPDATE, DELETE, TRUNCATE] as const).filter(
      (operation) => taken?.includes(OPERATION_NAMES[operation].toLowerCase()) === false,
    );
    this.keepsColumns = outputs.length === inputs.length && outputs.every(({ compute }) => !compute);
  }

  readonly take: TableSink = (transaction, logged, bytes, start, end) => {
    const { row, selection } = this;
    const { where, changeWhere, rule } = selection;
    const isStreamed = !isRefresh(transaction);
    if (
      isStreamed &&
      (this.skipped.includes(logged) || transaction.marks?.some((mark) => rule.ignoreMarked?.includes(mark)))
    )
      return;
    if (logged === TRUNCATE) return this.sink(transaction, logged, bytes, start, end);
    row.read(transaction, logged, bytes, start, end);
    if (isStreamed && changeWhere && changeWhere.evaluate(row) !== 't') return;
    let operation = logged;
    if (where) {
      const isIn = logged !== DELETE && where.evaluate(row.show(false)) === 't';
      const wasIn = logged !== INSERT && where.evaluate(row.show(true)) === 't';
      if (!isIn && !wasIn) return;
      operation = !wasIn ? INSERT : isIn ? UPDATE : DELETE;
      if (operation !== logged && this.skipped.includes(operation)) return;
      if (operation === INSERT && logged === UPDATE) this.requireWhole();
    }
    if (operation === UPDATE && rule.skipUnchanged && selection.outputs.every(this.isUnchanged)) return;
    if (operation === logged && this.keepsColumns) return this.sink(transaction, logged, bytes, start, end);
    out.drop();
    if (operation !== INSERT && row.cells.beforeRole) this.write(row.cells.beforeRole, selection.outputs, operation);
    if (operation !== DELETE) this.write(NEW_IMAGE, selection.outputs, operation);
    this.sink(transaction, operation, out.bytes, 0, out.length);
  };

  /**
   * Like `take`, but a change with bad data goes to a sink that `open` makes. Whether the filter would have let it
   * through is not known, so only its key does.
   */
  refusing(key: string[], open: (columns: ShapeColumn[], note: ShapeNote) => TableSink): TableSink {
    const shown = this.selection.outputs.filter(({ name, compute }) => key.includes(name) && !compute);
    const columns = shown.map(({ name, type }) => ({ ...typeOf(type), name, identity: true }));
    const sinks = new Map<string, TableSink>();
    return (transaction, operation, bytes, start, end) => {
      try {
        this.take(transaction, operation, bytes, start, end);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        const message = `the row could not be filtered or masked: ${error.message}`;
        if (!sinks.has(message))
          sinks.set(message, open(columns, { kind: 'refusal', sqlState: error.sqlState, message }));
        out.drop();
        this.write(operation === DELETE ? KEY_IMAGE : NEW_IMAGE, shown, INSERT);
        sinks.get(message)!(transaction, operation, out.bytes, 0, out.length);
      }
    };
  }

  /** Some logs never have a large value that an update left alone, and an insert without it would make it NULL. */
  private requireWhole(): void {
    const row = this.row.show(false);
    const missing = this.selection.outputs.find((output) => isUnsent(output, row));
    if (missing) throw notLogged(missing.name);
  }

  private readonly isSame = (input: number): boolean =>
    sameCell(this.row.bytes, this.row.cells.before[input]!, this.row.cells.latest(input));

  private readonly isUnchanged = (output: Output): boolean => {
    const { row } = this;
    if (row.cells.beforeRole !== OLD_IMAGE) return false;
    if (output.inputs.every(this.isSame)) return true;
    const { compute } = output;
    if (!compute || isUnsent(output, row.show(true))) return false;
    return compute(row) === compute(row.show(false));
  };

  private write(role: number, outputs: Output[], operation: Operation): void {
    const row = this.row.show(role !== NEW_IMAGE);
    out.byte(role);
    out.byte(outputs.length >> 8);
    out.byte(outputs.length & 0xff);
    for (const output of outputs) {
      const { compute, from } = output;
      // A large value that an update left alone is in the old image already.
      if (!compute)
        writeCell(out, row.bytes, operation === UPDATE && !row.isOld ? row.cells.after[from!]! : row.cell(from!));
      else if (isUnsent(output, row)) writeCell(out, row.bytes, UNSENT);
      else writeValue(out, compute(row));
    }
  }
}
