import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import sql, { raw, type Sql } from 'sql-template-tag';
import type { Batch, BoundTable, RowImages } from '../../model/batch.ts';
import type { Table, TableName } from '../../model/table.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { type ConnectOptions, hasState } from '../engine.ts';
import type { LogReaderId } from '../source.ts';
import type { Miss, RowWriter } from '../target.ts';
import { postgresAlterations } from './alterations.ts';
import { describeTables, type PgTable, rowsOf } from './catalog.ts';
import { closeClient, openClient, PgSession } from './client.ts';
import { literal, qualified, quote } from './dialect.ts';
import { encodeArrays, encodeCopy, rowBytes } from './encode.ts';
import { rethrow } from './errors.ts';
import { Pipeline, type Statement, type StatementResult } from './pipeline.ts';
import { slotName } from './slot.ts';
import { columnList, probeTemplate, type Template, writeTemplate } from './statements.ts';
import { becomeReplica, hasRows } from './target.ts';
import { APPLY_SETTING } from './versioning.ts';

/** COPY costs more to start than a prepared INSERT, and less for each row. */
const COPY_FROM_ROWS = 50;
/** COPY looks at every byte at both ends, and arrays at none. */
const COPY_MAX_ROW_BYTES = 2000;
const MAX_TEMPLATES_PER_TABLE = 256;
const DIVISION_BY_ZERO = '22012';

/** Triggers that do fire see the search path that their authors expect. */
const WRITER_SETTINGS = `RESET search_path; SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan;
  SET work_mem = '32MB'; SET ${APPLY_SETTING} = on`;

export class PgWriter extends PgSession implements RowWriter {
  readonly alterations = postgresAlterations;
  private readonly pipeline: Pipeline;
  private readonly direct: PgSession;
  private readonly out = new ByteWriter();
  private readonly templates = new WeakMap<BoundTable, Map<string, Template>>();
  /** Transaction commands wait here, to share a round trip with the next statements. */
  private prelude: string[] = [];
  private copying?: Readable;
  private open = false;
  private isReplica = false;

  private constructor(private readonly client: pg.Client) {
    super((query) => client.query(query));
    this.pipeline = new Pipeline(client);
    this.direct = PgSession.of(client);
  }

  static async connect(url: string, options: ConnectOptions): Promise<PgWriter> {
    let writer: PgWriter | undefined;
    writer = new PgWriter(
      await openClient(url, { ...options, isWaiting: (forStatement) => forStatement && !writer?.isStarved }),
    );
    await writer.direct.execute(raw(WRITER_SETTINGS));
    // Frees the locks of a statement whose agent has gone. Servers on some systems cannot.
    await writer.direct.execute(sql`SET client_connection_check_interval = '1s'`).catch(() => {});
    writer.isReplica = await becomeReplica(writer.direct);
    return writer;
  }

  async describe(names: TableName[]) {
    await this.direct.execute(sql`SET search_path = pg_catalog; RESET enable_seqscan; RESET plan_cache_mode`);
    const tables = await describeTables(this.direct, names);
    await this.direct.execute(raw(WRITER_SETTINGS));
    return tables;
  }

  async write(batches: Batch[], images: RowImages): Promise<number[]> {
    this.out.drop();
    const results = await this.run(batches.map((batch) => this.writeStatement(batch, images)));
    return results.map(({ count }, i) => (batches[i]!.kind === 'truncate' ? batches[i]!.rows.length : count));
  }

  async probe(batches: Batch[], images: RowImages): Promise<Miss[][]> {
    this.out.drop();
    const results = await this.run(batches.map((batch) => this.statement(probeTemplate, batch, images)));
    return results.map(({ rows }, i) =>
      rows.map(([ordinal, exists, ...values]) => ({
        index: Number(ordinal) - 1,
        found:
          exists === 't'
            ? Object.fromEntries(batches[i]!.target.table.columns.map(({ name }, c) => [name, values[c] ?? null]))
            : null,
      })),
    );
  }

  async mark(reader: LogReaderId, text: string): Promise<void> {
    this.begin();
    this.prelude.push(`SELECT pg_logical_emit_message(true, ${literal(slotName(reader))}, ${literal(text)}::text)`);
  }

  limitLockWaits(ms: number): void {
    this.begin();
    this.prelude.push(`SET LOCAL lock_timeout = ${ms}`);
  }

  async attempt(body: () => Promise<void>, afterwards?: 'undo'): Promise<void> {
    this.begin();
    this.prelude.push('SAVEPOINT attempt');
    try {
      await body();
      if (afterwards === 'undo') this.prelude.push('ROLLBACK TO attempt');
    } catch (error) {
      this.prelude.push('ROLLBACK TO attempt');
      // At once, since a failed transaction takes no other statement, not even a description.
      await this.run([]);
      throw error;
    } finally {
      this.prelude.push('RELEASE attempt');
    }
  }

  async commitIf({ text, values }: Sql): Promise<boolean> {
    try {
      // Any count but one divides by zero, and the server then skips the COMMIT.
      const guarded = `WITH changed AS (${text} RETURNING 1) SELECT 1 / (count(*) = 1)::int FROM changed`;
      await this.run([
        {
          text: guarded,
          values: values.map((value) => (typeof value === 'number' ? String(value) : value)),
          prepare: true,
        },
        { text: 'COMMIT', prepare: true },
      ]);
      this.open = false;
      return true;
    } catch (error) {
      if (!hasState(error, DIVISION_BY_ZERO)) throw error;
      await this.rollback();
      return false;
    }
  }

  async commit(): Promise<void> {
    // COMMIT alone would report success in a failed transaction.
    await this.run([{ text: 'SELECT' }, { text: 'COMMIT' }]);
    this.open = false;
  }

  async rollback(): Promise<void> {
    this.prelude = [];
    if (this.open) await this.direct.execute(sql`ROLLBACK`);
    this.open = false;
  }

  hasRows(table: Table): Promise<boolean> {
    return hasRows(this, table);
  }

  async empty(table: Table): Promise<void> {
    const truncatable = await this.execute(sql`
      SELECT WHERE has_table_privilege(${table.id}::oid, 'TRUNCATE')
         AND NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = ANY (${[table.id, ...table.partitionIds]}::oid[]))`);
    await this.execute(raw(`${truncatable ? 'TRUNCATE' : 'DELETE FROM'} ${rowsOf(table)}`));
  }

  async bulkInsert(table: Table, columns: string[], rows: Readable): Promise<number> {
    // The source may fail while this waits, and its stream must not be left with no listener.
    rows.on('error', () => {});
    await this.run([]);
    const list = columns.length > 0 ? `(${columns.map(quote).join(', ')})` : '';
    const copy = this.client.query(copyFrom(`COPY ${qualified(table)} ${list} FROM STDIN`, { highWaterMark: 1 << 20 }));
    this.copying = rows;
    await pipeline(rows, copy).catch(rethrow);
    return copy.rowCount;
  }

  close(): Promise<void> {
    return closeClient(this.client);
  }

  protected override async result(statement: Sql): Promise<pg.QueryResult> {
    await this.run([]);
    return super.result(statement);
  }

  /** In a COPY that waits for its source, the silence is ours. */
  private get isStarved(): boolean {
    return this.copying?.readable === true && this.client.connection.stream.writableLength === 0;
  }

  private begin(): void {
    if (this.open) return;
    this.open = true;
    this.prelude.push('BEGIN');
    // One source statement arrives as many rows, which may pass through states that it never checked.
    if (!this.isReplica) this.prelude.push('SET CONSTRAINTS ALL DEFERRED');
  }

  private async run(statements: Statement[]): Promise<StatementResult[]> {
    this.begin();
    const prelude = this.prelude.splice(0).map((text) => ({ text }));
    if (prelude.length + statements.length === 0) return [];
    return (await this.pipeline.run([...prelude, ...statements])).slice(prelude.length);
  }

  private writeStatement(batch: Batch, images: RowImages): Statement {
    const table = batch.target.table as PgTable;
    const { kind, rows, set } = batch;
    const suitsCopy = kind === 'insert' && rows.length >= COPY_FROM_ROWS && set.length > 0 && !table.hasRules;
    if (!suitsCopy || rowBytes(images, rows[0]!, set) > COPY_MAX_ROW_BYTES) {
      return this.statement(writeTemplate, batch, images);
    }
    return {
      text: `COPY ${qualified(table)} ${columnList(batch)} FROM STDIN`,
      copy: encodeCopy(this.out, images, batch),
    };
  }

  private statement(build: typeof writeTemplate, batch: Batch, images: RowImages): Statement {
    // The best plan for finding rows with no key depends on the batch and on the table's size today.
    const prepare =
      batch.kind === 'insert' ? batch.set.length > 0 : batch.kind !== 'truncate' && batch.target.key.length > 0;
    const { text, arrays } = prepare ? this.remembered(build, batch, images) : build(batch, images);
    return {
      text,
      prepare,
      arrays: { count: arrays.length, bytes: encodeArrays(this.out, images, batch.rows, arrays) },
    };
  }

  private remembered(build: typeof writeTemplate, batch: Batch, images: RowImages): Template {
    const known = this.templates.get(batch.target) ?? new Map<string, Template>();
    this.templates.set(batch.target, known);
    if (known.size > MAX_TEMPLATES_PER_TABLE) known.clear();
    const signature = `${build.name} ${batch.kind} ${batch.set} ${batch.check}`;
    const template = known.get(signature) ?? build(batch, images);
    known.set(signature, template);
    return template;
  }
}
