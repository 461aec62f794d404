import type { Value } from '../expressions/expression.ts';
import { DELETE, INSERT, OPERATION_NAMES, type Operation, TRUNCATE, UPDATE } from '../model/change.ts';
import { onlyAppends } from '../model/reshaping.ts';
import type { ChangeRecord } from '../wire/record-reader.ts';
import { NULL, type RowCells, sameCell, UNSENT, valueAt } from '../wire/row-images.ts';
import { ChangeRow, isRefresh, notLogged } from './change-row.ts';
import type { Row, RowContext } from './exit-types.ts';
import type { Mapping } from './mapping.ts';
import { isUnsent } from './output.ts';
import { exitValue, runExit } from './toolbox.ts';

/** Holds the records' bytes, and takes further values behind them. */
export interface Values {
  readonly bytes: Buffer;
  append(value: Value): number;
}

/** Takes what a change comes to, in the order of the mapping's columns. The cells are valid only during the call. */
export type Emit = (operation: Operation, cells: RowCells) => void;

/** Turns changes as they arrive into changes of the target. Bad data throws a refusal. */
export class Mapper {
  readonly row: ChangeRow;
  private readonly cells: RowCells;
  private readonly isKey: boolean[];
  private readonly rowExits: string[];
  private readonly appends: boolean;
  private values!: Values;
  private record!: ChangeRecord;

  /** With `wholeOld` off, an old row has only its key computed. */
  constructor(
    readonly mapping: Mapping,
    private readonly wholeOld: boolean,
  ) {
    const { inputs, outputs, key, rule, tools } = mapping;
    this.row = new ChangeRow({ columns: inputs });
    this.cells = {
      before: new Int32Array(outputs.length),
      after: new Int32Array(outputs.length),
      beforeRole: 0,
      hasAfter: false,
    };
    this.isKey = outputs.map(({ name }) => key.includes(name));
    this.rowExits = (rule.exits ?? []).filter((name) => tools.exit(name).row);
    this.appends = onlyAppends(rule) && rule.type !== 'procedure';
  }

  map(record: ChangeRecord, values: Values, emit: Emit): void {
    const { operation, transaction, start, end } = record;
    const { row, cells } = this;
    const { type, audit } = this.mapping.rule;
    this.values = values;
    this.record = record;
    row.read(transaction, operation, values.bytes, start, end);
    if (this.appends || (type === 'ccd' && operation !== TRUNCATE)) {
      if (operation === UPDATE && type === 'audit' && audit?.images !== 'after') this.enter(UPDATE, true, emit);
      if (operation !== UPDATE || this.appends) this.enter(operation, operation === DELETE, emit);
      else if (this.movesKey()) for (const part of [DELETE, INSERT] as const) this.enter(part, part === DELETE, emit);
      else if (!this.enter(UPDATE, false, emit)) this.enter(DELETE, true, emit);
      return;
    }
    if (operation === TRUNCATE) {
      emit(operation, cells);
      return;
    }
    const hasOld = row.cells.beforeRole !== 0;
    const isIn = operation !== DELETE && this.fill(cells.after, false, false);
    const wasIn = operation !== INSERT && (hasOld ? this.fill(cells.before, true, false) : isIn);
    // An insert without a value that the log left out would make it NULL.
    if (operation === UPDATE && isIn && !wasIn && cells.after.includes(UNSENT))
      throw notLogged(this.mapping.outputs[cells.after.indexOf(UNSENT)]!.name);
    cells.beforeRole = wasIn ? row.cells.beforeRole : 0;
    cells.hasAfter = isIn;
    if (isIn || wasIn) emit(!wasIn ? INSERT : isIn ? UPDATE : DELETE, cells);
  }

  /** Writes one image as a row of its own, or in a condensed table over the row with its key. False if an exit leaves it out. */
  private enter(operation: Operation, isOld: boolean, emit: Emit): boolean {
    const { cells, mapping } = this;
    mapping.entry.operation = operation;
    mapping.entry.sequence = 2 * this.record.ordinal + Number(!isOld);
    if (!this.fill(cells.after, isOld, true)) return false;
    cells.beforeRole = 0;
    cells.hasAfter = true;
    emit(this.appends || operation === INSERT ? INSERT : UPDATE, cells);
    return true;
  }

  private movesKey(): boolean {
    const { before, after } = this.cells;
    this.fill(before, true, false);
    this.fill(after, false, false);
    return this.isKey.some((isKey, i) => isKey && !sameCell(this.values.bytes, before[i]!, after[i]!));
  }

  /** Returns false if an exit leaves the row out. `isWritten` says that even an old image needs all its values. */
  private fill(image: Int32Array, isOld: boolean, isWritten: boolean): boolean {
    const { outputs } = this.mapping;
    const row = this.row.show(isOld);
    const onlyFinds = isOld && !isWritten;
    const needsAll = this.wholeOld || this.rowExits.length > 0;
    for (let i = 0; i < outputs.length; i++) {
      const output = outputs[i]!;
      if (!output.compute) image[i] = row.cell(output.from!);
      else if (row.operation === TRUNCATE && output.inputs.length > 0) image[i] = NULL;
      else if ((onlyFinds && !this.isKey[i] && (!needsAll || output.isVolatile)) || isUnsent(output, row))
        image[i] = UNSENT;
      else image[i] = this.values.append(output.compute(row));
    }
    return this.rowExits.length === 0 || row.operation === TRUNCATE || this.passExits(image, isOld);
  }

  private passExits(image: Int32Array, isOld: boolean): boolean {
    const { outputs, tools } = this.mapping;
    const { operation, shape, transaction } = this.record;
    const context: RowContext = {
      subscription: shape.subscription,
      operation: OPERATION_NAMES[operation].toLowerCase() as RowContext['operation'],
      image: isOld ? 'before' : 'after',
      isRefresh: isRefresh(transaction),
    };
    const given: Row = Object.fromEntries(
      outputs.flatMap(({ name }, i) => (image[i] === UNSENT ? [] : [[name, valueAt(this.values.bytes, image[i]!)]])),
    );
    let row: Row | null = { ...given };
    for (const name of this.rowExits) {
      row = runExit(name, () => checkedRow(tools.exit(name).row!(row!, context), given, outputs));
      if (!row) return false;
    }
    for (const [i, { name }] of outputs.entries())
      if (image[i] !== UNSENT && row[name] !== given[name]) image[i] = this.values.append(row[name]!);
    return true;
  }
}

function checkedRow(row: Row | null, given: Row, outputs: { name: string }[]): Row | null {
  if (row === null) return null;
  if (typeof row !== 'object' || row instanceof Promise) throw new Error('`row` must return the row or null, at once');
  const unknown = Object.keys(row).find((name) => !outputs.some((output) => output.name === name));
  if (unknown) throw new Error(`the row has no column ${unknown}; declare it under \`defaults\``);
  for (const name of Object.keys(given)) exitValue(row[name]);
  return row;
}
