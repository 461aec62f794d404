import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import sql, { raw, type Sql } from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import type { Position } from '../../model/position.ts';
import type { Column, Table } from '../../model/table.ts';
import { deferred } from '../../runtime/deferred.ts';
import { KeyRangeReader, type SnapshotView } from '../common/key-range-reader.ts';
import type { Value } from '../common/text-batch.ts';
import type { Dialect } from '../dialect.ts';
import { hasState, LOCK_NOT_AVAILABLE } from '../engine.ts';
import type { Snapshot } from '../snapshot.ts';
import type { MyColumn } from './catalog.ts';
import { SummingReader } from './checksums.ts';
import { MyConnection } from './connection.ts';
import { qualified } from './dialect.ts';
import { currentPoint, mariaDbPositionAt, positionOf } from './log-point.ts';
import { literalOf, myFitterOf, selected, textOf } from './values.ts';

const BEGIN = [
  'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ',
  'START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY',
  'SAVEPOINT unlocked',
];
const LOCK_TRIES = 30;

/** A snapshot cannot be shared between connections, so all its readers take turns on one. */
export async function openSnapshot(
  url: string,
  tables: Table[],
  readers: number,
  signal: AbortSignal,
): Promise<Snapshot> {
  const connection = await MyConnection.open(url);
  const close = () => {
    signal.removeEventListener('abort', close);
    return connection.close();
  };
  signal.addEventListener('abort', close);
  try {
    signal.throwIfAborted();
    const position = await (connection.flavour === 'mariadb'
      ? beginFreely(connection)
      : beginLocked(connection, url, tables, signal));
    const reader = new KeyRangeReader(new MyView(connection, true));
    return { position, readers: Array.from({ length: readers }, () => reader), close };
  } catch (error) {
    await close();
    throw error;
  }
}

export async function openReader(url: string) {
  const connection = await MyConnection.open(url);
  return { reader: new SummingReader(new MyView(connection, false), connection), close: () => connection.close() };
}

/** MariaDB tells a snapshot's place in the log. */
async function beginFreely(connection: MyConnection): Promise<Position> {
  await connection.run(BEGIN);
  const status = await connection.query(raw("SHOW STATUS LIKE 'binlog\\_snapshot\\_%'"));
  const [file, offset] = status.map(({ value }) => value!);
  return mariaDbPositionAt(connection, file!, Number(offset));
}

/** MySQL does not, so writers to the tables are kept out for the moment that it takes to look. They wait a second at most. */
async function beginLocked(
  connection: MyConnection,
  url: string,
  tables: Table[],
  signal: AbortSignal,
): Promise<Position> {
  const guard = await MyConnection.open(url);
  const lock =
    tables.length === 0
      ? 'DO 0'
      : `LOCK TABLES ${tables.map((table, i) => `${qualified(table)} t${i} READ`).join(', ')}`;
  try {
    for (let tries = 0; tries < LOCK_TRIES; tries++, await setTimeout(1000, undefined, { signal })) {
      const locked = await guard.run(['SET SESSION lock_wait_timeout = 1', lock]).catch((error) => {
        if (!hasState(error, LOCK_NOT_AVAILABLE)) throw error;
      });
      if (!locked) continue;
      await connection.run(BEGIN);
      return positionOf(await currentPoint(guard, guard.version));
    }
    throw new QrelayError('Open transactions have kept a snapshot from being taken.', 'See SHOW PROCESSLIST.');
  } finally {
    await guard.close();
  }
}

class MyView implements SnapshotView {
  readonly dialect: Dialect;
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly connection: MyConnection,
    private readonly inSnapshot: boolean,
  ) {
    this.dialect = connection.dialect;
  }

  async estimate({ schema, name }: Table) {
    const [row] = await this.inTurn(() =>
      this.connection.query(sql`
        SELECT table_rows, data_length FROM information_schema.tables WHERE table_schema = ${schema} AND table_name = ${name}`),
    );
    return { rows: Number(row?.table_rows ?? 0), bytes: Number(row?.data_length ?? 0) };
  }

  from(table: Table): string {
    return qualified(table);
  }

  bind(column: Column, value: string): Sql {
    return raw(literalOf(column as MyColumn, myFitterOf(column as MyColumn)(value)));
  }

  async *select(columns: Column[], rest: Sql): AsyncGenerator<Value[][]> {
    const [mine, done] = [deferred(), deferred()];
    void this.inTurn(() => {
      mine.resolve();
      return done.promise;
    });
    await mine.promise;
    try {
      const own = columns as MyColumn[];
      const converters = own.map(textOf);
      for await (const rows of this.connection.stream(
        sql`SELECT ${raw(own.map((column) => selected(column)).join(', '))} ${rest}`,
      ))
        yield rows.map((row) => converters.map((convert, i) => convert(row[i])));
      // Gives up the table's lock, so that the application's DDL waits for one chunk and not for the whole load.
      if (this.inSnapshot) await this.connection.run(['ROLLBACK TO unlocked']);
    } finally {
      done.resolve();
    }
  }
}
