import type { Column, TableName } from '../../model/table.ts';
import { StatementWriter } from '../common/statement-writer.ts';
import type { TextBatch } from '../common/text-batch.ts';
import type { Miss } from '../target.ts';
import { db2Alterations } from './alterations.ts';
import { type Db2Column, describeTables } from './catalog.ts';
import type { Db2Connection } from './connection.ts';
import { db2Fitter } from './parameters.ts';
import { insertStatement, keylessStatement, mergeStatement, probeStatement } from './statements.ts';
import { textOf } from './values.ts';

/** More would strain the statement heap that Db2 compiles in. */
const VALUES_PER_STATEMENT = 2000;
const ROWS_PER_STATEMENT = 256;

export class Db2Writer extends StatementWriter<Db2Connection> {
  readonly alterations = db2Alterations;

  describe(names: TableName[]) {
    return describeTables(this.connection, names);
  }

  protected override fitterOf(column: Column) {
    return db2Fitter(column as Db2Column);
  }

  protected async writeBatches(batches: TextBatch[]): Promise<number[]> {
    const counts: number[] = [];
    for (const batch of batches) counts.push(await this.writeBatch(batch));
    return counts;
  }

  protected async probeBatch(batch: TextBatch): Promise<Miss[]> {
    if (batch.kind === 'insert' && batch.key.length === 0) return [];
    const columns = batch.table.columns as Db2Column[];
    const misses: Miss[] = [];
    for (const [offset, part] of slices(batch)) {
      for (const [index, exists, ...cells] of await this.connection.cells(probeStatement(part))) {
        const row = () => Object.fromEntries(columns.map((column, i) => [column.name, textOf(column, cells[i])]));
        misses.push({ index: offset + Number(index), found: exists === 1 ? row() : null });
      }
    }
    return misses;
  }

  private async writeBatch(batch: TextBatch): Promise<number> {
    const { kind, key, set, rows } = batch;
    if (kind === 'absent' || (kind === 'update' && set.length === 0))
      return rows.length - (await this.probeBatch(batch)).length;
    let count = 0;
    if (kind !== 'insert' && key.length === 0) {
      for (const row of rows) count += await this.connection.execute(keylessStatement(batch, row));
      return count;
    }
    const statement = kind === 'insert' ? insertStatement : mergeStatement;
    for (const [, part] of slices(batch)) count += await this.connection.execute(statement(part));
    return count;
  }
}

/** In powers of two, so that Db2 finds the statement among the few that it has compiled. */
function* slices(batch: TextBatch): Generator<[offset: number, part: TextBatch]> {
  const width = batch.key.length + batch.check.length + batch.set.length + 1;
  const most = Math.min(ROWS_PER_STATEMENT, Math.ceil(VALUES_PER_STATEMENT / width));
  for (let at = 0; at < batch.rows.length; ) {
    const size = 2 ** Math.floor(Math.log2(Math.min(most, batch.rows.length - at)));
    yield [at, { ...batch, rows: batch.rows.slice(at, at + size) }];
    at += size;
  }
}
