import sql, { raw, type Sql } from 'sql-template-tag';
import type { Column, Table } from '../../model/table.ts';
import { KeyRangeReader, type SnapshotView } from '../common/key-range-reader.ts';
import type { SqlSession } from '../engine.ts';
import { BUCKETS, type RowSelection, toChecksums } from '../snapshot.ts';
import type { MyColumn } from './catalog.ts';
import { qualified, quote } from './dialect.ts';
import { selected } from './values.ts';

export class SummingReader extends KeyRangeReader {
  constructor(
    view: SnapshotView,
    private readonly session: SqlSession,
  ) {
    super(view);
  }

  async checksums(table: Table, columns: Column[], key: Column[], selection: RowSelection) {
    const hash = `CAST(CONV(LEFT(SHA2(${bytesOf(columns)}, 256), 15), 16, 10) AS UNSIGNED)`;
    return toChecksums(
      await this.session.query(sql`
        SELECT ${raw(bucketOf(key))} AS bucket, COUNT(*) AS total, SUM(${raw(hash)}) AS hashes
          FROM ${raw(qualified(table))} ${this.where(selection)} GROUP BY 1`),
    );
  }

  protected override where({ buckets, condition, ...rest }: RowSelection): Sql {
    const conditions = [condition && `(${condition})`, buckets && `${bucketOf(buckets.key)} IN (${buckets.numbers})`];
    return super.where({ ...rest, condition: conditions.filter(Boolean).join(' AND ') });
  }
}

const bucketOf = (key: Column[]) => `(CRC32(${bytesOf(key)}) % ${BUCKETS})`;

/** Each value comes behind its length. One that may be long is hashed first, since too long a result would be NULL. */
function bytesOf(columns: Column[]): string {
  const parts = (columns as MyColumn[]).map((column) => {
    const isText = ['text', 'enum', 'json'].includes(column.kind);
    const plain = column.kind === 'binary' ? quote(column.name) : selected(column);
    const bytes = `CAST(${isText ? `CONVERT(${plain} USING utf8mb4)` : plain} AS BINARY)`;
    const isLong = /text|blob|json/.test(column.dataType) || column.kind === 'other';
    return `IFNULL(${isLong ? `SHA2(${bytes}, 256)` : `CONCAT(LENGTH(${bytes}), ':', ${bytes})`}, 'null')`;
  });
  return `CONCAT_WS(',', ${parts.join(', ')})`;
}
