import { raw } from 'sql-template-tag';
import type { Column, TableName } from '../../model/table.ts';
import { StatementWriter } from '../common/statement-writer.ts';
import type { TextBatch } from '../common/text-batch.ts';
import type { ConnectOptions } from '../engine.ts';
import type { Miss } from '../target.ts';
import { mysqlAlterations } from './alterations.ts';
import { APPLY_VARIABLE, describeTables, type MyColumn } from './catalog.ts';
import { MyConnection } from './connection.ts';
import { joinLease } from './locks.ts';
import { Script } from './script.ts';
import { BatchStatements } from './statements.ts';
import { myFitterOf } from './values.ts';

export class MyWriter extends StatementWriter<MyConnection> {
  readonly alterations = mysqlAlterations;

  static async connect(url: string, { lease }: ConnectOptions): Promise<MyWriter> {
    const connection = await MyConnection.open(url);
    await joinLease(connection, lease);
    // The source has enforced its foreign keys already.
    await connection.execute(raw(`SET SESSION foreign_key_checks = 0, ${APPLY_VARIABLE} = 1`));
    return new MyWriter(connection);
  }

  describe(names: TableName[]) {
    return describeTables(this.connection, names);
  }

  protected override fitterOf(column: Column) {
    return myFitterOf(column as MyColumn);
  }

  protected writeBatches(batches: TextBatch[]): Promise<number[]> {
    const script = new Script(this.connection);
    const counts = batches.map(() => 0);
    for (const [i, batch] of batches.entries()) {
      new BatchStatements(batch, script).write((rows) => {
        counts[i]! += rows;
      });
    }
    // Not awaited, so that the batches are not kept meanwhile.
    return script.run().then(() => counts);
  }

  protected async probeBatch(batch: TextBatch): Promise<Miss[]> {
    const script = new Script(this.connection);
    const misses: Miss[] = [];
    new BatchStatements(batch, script).probe((miss) => misses.push(miss));
    await script.run();
    return misses;
  }
}
