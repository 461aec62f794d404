import type { TextBatch, TextRow, Value } from '../common/text-batch.ts';
import { fault } from '../engine.ts';
import type { Miss } from '../target.ts';
import type { MyColumn, MyTable } from './catalog.ts';
import { countOf } from './connection.ts';
import { qualified, quote } from './dialect.ts';
import { LONG_VALUE, type Script } from './script.ts';
import { selected, textOf } from './values.ts';

/** Below this, a statement for each row is quicker than a join. */
const JOIN_FROM_ROWS = 4;
/** The server keeps a derived table with longer values on disk. */
const JOIN_MAX_VALUE = 500;

type Part = keyof TextRow;

/** Adds one batch's statements to a script. `t` is the table, and `u` the batch's rows where they are joined to it. */
export class BatchStatements {
  private readonly table: MyTable;
  private readonly columns: Record<Part, MyColumn[]>;

  constructor(
    private readonly batch: TextBatch,
    private readonly script: Script,
  ) {
    this.table = batch.table as MyTable;
    this.columns = batch as unknown as Record<Part, MyColumn[]>;
  }

  /** `count` hears how many rows met their precondition, some at a time. */
  write(count: (rows: number) => void): void {
    const { kind, rows, set } = this.batch;
    this.requireValues();
    if (kind === 'insert') this.insert(count);
    else if (kind === 'delete' || (kind === 'update' && set.length > 0)) this.change(count);
    else {
      count(rows.length);
      this.probe(() => count(-1));
    }
  }

  private change(count: (rows: number) => void): void {
    const { kind } = this.batch;
    const table = qualified(this.table);
    const onResult = (result: unknown) => count(countOf(result));
    this.eachRun(
      ['key', 'check', 'set'],
      (row) => {
        const value = (part: Part, i: number) => this.script.value(this.columns[part][i]!, row[part][i]!);
        const verb = kind === 'delete' ? `DELETE FROM ${table}` : `UPDATE ${table} SET ${this.assignments('', value)}`;
        const conditions = [...this.keyTests('', value), ...this.checkTests('', value)];
        this.script.add(
          `${verb} WHERE ${conditions.join(' AND ')}${this.batch.key.length === 0 ? ' LIMIT 1' : ''}`,
          onResult,
        );
      },
      (derived) => {
        const joined = `${derived} STRAIGHT_JOIN ${this.indexed()} ON ${[...this.keyTests('t.', this.joined), ...this.checkTests('t.', this.joined)].join(' AND ')}`;
        this.script.add(
          kind === 'delete' ? `DELETE t FROM ${joined}` : `UPDATE ${joined} SET ${this.assignments('t.', this.joined)}`,
          onResult,
        );
      },
    );
  }

  probe(miss: (miss: Miss) => void): void {
    const { kind, key } = this.batch;
    const { columns } = this.table;
    const present = key.length > 0 ? `t.${quote(key[0]!.name)} IS NOT NULL` : 'TRUE';
    const onResult = (result: unknown) => {
      for (const [index, exists, ...values] of result as unknown[][]) {
        const entries = Number(exists)
          ? columns.map((column, i) => [column.name, textOf(column)(values[i])])
          : undefined;
        miss({ index: Number(index), found: entries ? Object.fromEntries(entries) : null });
      }
    };
    const select = (rows: string, value: (part: Part, i: number) => string) => {
      const checks = this.checkTests('t.', value);
      if (key.length === 0) {
        return `SELECT u.n, 0 FROM ${rows} WHERE NOT EXISTS (SELECT 1 FROM ${qualified(this.table)} t WHERE ${checks.join(' AND ')})`;
      }
      const fails = kind === 'insert' || kind === 'absent' ? present : `NOT (${[present, ...checks].join(' AND ')})`;
      return `SELECT u.n, ${present}, ${columns.map((column) => selected(column, 't.')).join(', ')}
        FROM ${rows} LEFT JOIN ${this.indexed()} ON ${this.keyTests('t.', value).join(' AND ')} WHERE ${fails}`;
    };
    this.eachRun(
      ['key', 'check'],
      (row, n) =>
        this.script.add(
          select(`(SELECT ${n} AS n) u`, (part, i) => this.script.value(this.columns[part][i]!, row[part][i]!)),
          onResult,
        ),
      (derived) => this.script.add(select(derived, this.joined), onResult),
    );
  }

  /** In place of NULL, a counter or a timestamp would make up a value. */
  private requireValues(): void {
    for (const [i, { name, nullable }] of this.columns.set.entries()) {
      if (!nullable && this.batch.rows.some((row) => row.set[i] === null))
        throw fault('23502', `the column ${name} cannot be NULL`);
    }
  }

  private insert(count: (rows: number) => void): void {
    const { script } = this;
    const columns = this.columns.set;
    const start = `INSERT INTO ${qualified(this.table)} (${columns.map(({ name }) => quote(name)).join(', ')}) VALUES `;
    let tuples = '';
    const flush = () => {
      if (tuples) script.add(start + tuples, (result) => count(countOf(result)));
      tuples = '';
    };
    for (const { set } of this.batch.rows) {
      tuples += `${tuples && ','}(${this.list(columns, set)})`;
      if (tuples.length > script.roomCharacters || longerThan(set, LONG_VALUE)) flush();
    }
    flush();
  }

  /** Keeps the rows in order, and gives runs of short ones to `many`, as a derived table. */
  private eachRun(parts: Part[], one: (row: TextRow, n: number) => void, many: (derived: string) => void): void {
    const { rows, key } = this.batch;
    const { flavour, roomCharacters } = this.script;
    const used = parts.filter((part) => this.columns[part].length > 0);
    const names = used.flatMap((part) => this.columns[part].map((_, i) => `${part}${i}`));
    let tuples: string[] = [];
    let length = 0;
    const flush = (end: number) => {
      if (tuples.length < JOIN_FROM_ROWS) for (let n = end - tuples.length; n < end; n++) one(rows[n]!, n);
      else if (flavour === 'mysql') many(`(VALUES ROW${tuples.join(',ROW')}) u (n, ${names.join(', ')})`);
      else
        many(
          `(SELECT NULL AS n, ${names.map((name) => `NULL AS ${name}`).join(', ')} FROM DUAL WHERE FALSE UNION ALL VALUES ${tuples.join(',')}) u`,
        );
      tuples = [];
      length = 0;
    };
    for (const [n, row] of rows.entries()) {
      if (key.length === 0 || used.some((part) => longerThan(row[part], JOIN_MAX_VALUE))) {
        flush(n);
        one(row, n);
        continue;
      }
      let tuple = `(${n}`;
      for (const part of used) tuple += `,${this.list(this.columns[part], row[part])}`;
      length += tuple.length;
      tuples.push(`${tuple})`);
      if (length > roomCharacters) flush(n + 1);
    }
    flush(rows.length);
  }

  private list(columns: MyColumn[], values: Value[]): string {
    let list = '';
    for (let i = 0; i < columns.length; i++) list += (i > 0 ? ',' : '') + this.script.value(columns[i]!, values[i]!);
    return list;
  }

  /** A literal takes on the column's collation by itself, but a derived column has one of its own. */
  private readonly joined = (part: Part, i: number): string => {
    const { charset, collation } = this.columns[part][i]!;
    return part === 'key' && charset ? `CONVERT(u.key${i} USING ${charset}) COLLATE ${collation}` : `u.${part}${i}`;
  };

  /** A scan of a small table would be cheaper, but it would wait for other agents' rows. */
  private indexed(): string {
    const key = this.batch.key.map(({ name }) => name);
    const index = this.table.indexes.find(
      ({ unique, plain, columns }) => unique && plain && columns.every((name) => key.includes(name)),
    );
    return `${qualified(this.table)} t${index ? ` FORCE INDEX (${quote(index.name)})` : ''}`;
  }

  private keyTests(alias: string, value: (part: Part, i: number) => string): string[] {
    return this.columns.key.map(({ name }, i) => `${alias}${quote(name)} = ${value('key', i)}`);
  }

  private checkTests(alias: string, value: (part: Part, i: number) => string): string[] {
    return this.columns.check.map(({ name, kind, baseType, charset }, i) => {
      const [found, expected] = [`${alias}${quote(name)}`, value('check', i)];
      if (baseType === 'jsonb') return `${found} <=> CAST(${expected} AS JSON)`;
      if (kind === 'binary')
        return `SHA2(${baseType === 'geometry' ? `CAST(${found} AS BINARY)` : found}, 256) <=> SHA2(${expected}, 256)`;
      if (!charset) return `${found} <=> ${expected}`;
      const exact = `CAST(CONVERT(${found} USING utf8mb4) AS BINARY) <=> CAST(${expected} AS BINARY)`;
      // With no key, an index on the column is all that spares a scan.
      const isIndexed = this.batch.key.length === 0 && this.table.indexes.some(({ columns }) => columns[0] === name);
      return isIndexed && !expected.startsWith('@') ? `${found} <=> ${expected} AND ${exact}` : exact;
    });
  }

  private assignments(alias: string, value: (part: Part, i: number) => string): string {
    const { set } = this.columns;
    const kept = this.table.columns.filter((column) => column.stampsItself && !set.includes(column));
    return [
      ...set.map(({ name }, i) => `${alias}${quote(name)} = ${value('set', i)}`),
      ...kept.map(({ name }) => `${alias}${quote(name)} = ${alias}${quote(name)}`),
    ].join(', ');
  }
}

function longerThan(values: Value[], limit: number): boolean {
  for (const value of values) if (value !== null && value.length > limit) return true;
  return false;
}
