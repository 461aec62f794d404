import { join } from 'sql-template-tag';
import type { Column, TableName } from '../../model/table.ts';
import { StatementWriter } from '../common/statement-writer.ts';
import type { TextBatch } from '../common/text-batch.ts';
import { type ConnectOptions, fault } from '../engine.ts';
import type { Miss } from '../target.ts';
import { oracleAlterations } from './alterations.ts';
import { describeTables } from './catalog.ts';
import { OracleConnection } from './connection.ts';
import { readSelected } from './expressions.ts';
import { oracleFitter } from './fitters.ts';
import { runsOf, Statement } from './statements.ts';
import { isSupported } from './types.ts';

const ROWS_PER_CALL = 10_000;
const ROWS_PER_PROBE = 32;

export class OracleWriter extends StatementWriter<OracleConnection> {
  readonly alterations = oracleAlterations;

  static async connect(url: string, { lease }: ConnectOptions): Promise<OracleWriter> {
    return new OracleWriter(await OracleConnection.open(url, lease));
  }

  describe(names: TableName[]) {
    return describeTables(this.connection, names);
  }

  protected override fitterOf(column: Column) {
    return oracleFitter(column, this.connection.server.encoding);
  }

  protected async writeBatches(batches: TextBatch[]): Promise<number[]> {
    const counts: number[] = [];
    for (const batch of batches) {
      const onlyCounts = batch.kind === 'absent' || (batch.kind === 'update' && batch.set.length === 0);
      counts.push(
        onlyCounts ? batch.rows.length - (await this.misses(batch, [])).length : await this.writeBatch(batch),
      );
    }
    return counts;
  }

  protected probeBatch(batch: TextBatch): Promise<Miss[]> {
    return this.misses(batch, batch.table.columns.filter(isSupported));
  }

  private async writeBatch(batch: TextBatch): Promise<number> {
    refuseNulls(batch);
    let count = 0;
    for (const run of runsOf(batch)) {
      const statement = Statement.write(batch, run[0]!);
      for (let at = 0; at < run.length; at += ROWS_PER_CALL) {
        const rows = run.slice(at, at + ROWS_PER_CALL).map((row) => statement.valuesOf(row));
        count += await this.connection.executeMany(statement.text, statement.types, rows);
      }
    }
    return count;
  }

  /** `columns` are those to read of a row that is in the way. */
  private async misses(batch: TextBatch, columns: Column[]): Promise<Miss[]> {
    const wantsNone = batch.kind === 'insert' || batch.kind === 'absent';
    const isKeyless = batch.key.length === 0;
    const misses: Miss[] = [];
    for (let at = 0; at < batch.rows.length && !(wantsNone && isKeyless); at += ROWS_PER_PROBE) {
      const rows = batch.rows.slice(at, at + ROWS_PER_PROBE);
      const queries = rows.map((row, i) => Statement.find(batch, row, i, columns));
      const found = new Map<number, unknown[]>();
      for await (const page of this.connection.stream<unknown[]>(join(queries, ' UNION ALL ')))
        for (const items of page) found.set(Number(items[0]), items);
      for (const i of rows.keys()) {
        const items = found.get(i);
        if (wantsNone ? !items : items?.[1] === '1') continue;
        const values = items && readSelected(columns, items, 2);
        misses.push({
          index: at + i,
          found: values ? Object.fromEntries(columns.map(({ name }, j) => [name, values[j] ?? null])) : null,
        });
      }
    }
    return misses;
  }
}

/** DEFAULT ON NULL would put another value in its place. */
function refuseNulls({ set, rows }: TextBatch): void {
  for (const [i, { name, nullable, hasDefault }] of set.entries()) {
    if (!nullable && hasDefault && rows.some((row) => row.set[i] === null))
      throw fault('23502', `the column ${name} cannot hold NULL`);
  }
}
