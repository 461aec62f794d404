import { randomUUID } from 'node:crypto';
import { raw } from 'sql-template-tag';
import { Control, type Fields } from '../control/control.ts';
import { buildPendingIndexes, changeState, TARGETS } from '../control/targets.ts';
import type { Chunk, SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import { QrelayError } from '../model/errors.ts';
import { formatPosition, type Position } from '../model/position.ts';
import type { Subscription } from '../model/subscription.ts';
import { formatTableName, loggedColumns, type Table } from '../model/table.ts';

export class LoadRefused extends QrelayError {}

/** One attempt at loading one table. Its id fences off any earlier attempt that is still running. */
export class TableLoad {
  private readonly id = randomUUID();
  private readonly row: { recvq: string; subname: string };
  private readonly source: Table;
  private readonly target: Table;

  constructor(
    private readonly control: Control,
    private readonly queue: string,
    readonly subscription: Subscription,
    source: Table | undefined,
    target: Table | undefined,
  ) {
    if (!source || !target) {
      throw new LoadRefused(
        `the table ${formatTableName(source ? subscription.target : subscription.source)} does not exist.`,
      );
    }
    this.source = source;
    this.target = target;
    this.row = { recvq: queue, subname: subscription.name };
  }

  /** Rows in the table are removed only if the user asked for that, or if an earlier attempt put them there. */
  async claim(writer: RowWriter): Promise<void> {
    const control = new Control(writer, this.control.schema);
    const [stored] = await control.select(TARGETS, this.row, { columns: 'load_replaces', lock: true });
    if (await writer.hasRows(this.target)) {
      if (stored?.load_replaces !== 'Y') {
        throw new LoadRefused(
          `${formatTableName(this.target)} already holds rows.`,
          'To replace them, use `qrelay refresh`.',
        );
      }
      await writer.empty(this.target);
    }
    await control.update(TARGETS, { load_id: this.id, load_replaces: 'Y', loaded_rows: 0 }, this.row);
    await writer.commit();
  }

  async split(reader: SnapshotReader): Promise<Chunk[]> {
    const { chunks, estimatedRows } = await reader.split(this.source);
    await this.control.update(TARGETS, { expected_rows: estimatedRows }, this.row);
    return chunks;
  }

  async copy(chunk: Chunk, reader: SnapshotReader, writer: RowWriter): Promise<void> {
    const computed = new Set(this.target.columns.filter((column) => column.generated).map((column) => column.name));
    const columns = loggedColumns(this.source).flatMap(({ name }) => (computed.has(name) ? [] : [name]));
    const rows = await reader.read(chunk, columns, (stream) => writer.bulkInsert(this.target, columns, stream));
    await this.commitIfCurrent(writer, { loaded_rows: raw(`loaded_rows + ${rows}`) });
  }

  async finish(writer: RowWriter, position: Position): Promise<void> {
    const control = new Control(writer, this.control.schema);
    await buildPendingIndexes(control, this.queue, this.subscription.name);
    await changeState(control, this.queue, this.subscription, 'draining');
    await this.commitIfCurrent(writer, {
      load_lsn: formatPosition(position),
      load_replaces: 'N',
      pending_indexes: null,
    });
  }

  private async commitIfCurrent(writer: RowWriter, changes: Fields): Promise<void> {
    if (await writer.commitIf(this.control.updateStatement(TARGETS, changes, { ...this.row, load_id: this.id })))
      return;
    throw new Error(`The load of ${this.subscription.name} was superseded.`);
  }
}
