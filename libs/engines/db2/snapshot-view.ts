import sql, { raw, type Sql } from 'sql-template-tag';
import type { Position } from '../../model/position.ts';
import { type Column, formatTableName, keyOf, type Table } from '../../model/table.ts';
import { type Body, Spool } from '../../runtime/spool.ts';
import { fault } from '../engine.ts';
import { type CaptureProgram, positionOf, sequence } from './capture-program.ts';
import type { Db2Column, Db2Table } from './catalog.ts';
import type { Db2Connection } from './connection.ts';
import { qualified, quote } from './dialect.ts';
import { fillLobs, keyPlaces } from './lobs.ts';
import { isFor, misfitOf, type Registration, readLayouts, readRegistrations } from './registrations.ts';
import { KeyedRewind, KeylessRewind, type Movement, type Row, unsettled } from './rewind.ts';
import { selectList, TableView } from './table-view.ts';
import { textOf } from './values.ts';

/** What the queries select from: first the table, and then the row images in its change-data table. */
const ROWS = 'qrelay_rows';
const MOST_SCANS = 10;
const MEMORY_BYTES = 8 * 1024 * 1024;

/** Rows that wait, on disk if they are many. */
class Pages {
  private readonly spool = new Spool(MEMORY_BYTES);
  private readonly bodies: Body[] = [];

  add(rows: Row[]): void {
    if (rows.length > 0) this.bodies.push(this.spool.put(Buffer.from(JSON.stringify(rows))));
  }

  *drain(): Generator<Row[]> {
    for (const body of this.bodies.splice(0)) {
      yield JSON.parse(this.spool.read(body).toString());
      this.spool.free(body);
    }
  }

  close(): void {
    this.spool.close();
  }
}

/** Tables as they stood at a position: scanned with no lock, and then rewound by their changes since. */
export class RewoundView extends TableView {
  private table?: Db2Table;

  constructor(
    connection: Db2Connection,
    private readonly capture: CaptureProgram,
    private readonly position: Position,
  ) {
    super(connection);
  }

  /** The `select` that follows is of this table. */
  override from(table: Table): string {
    this.table = table as Db2Table;
    return ROWS;
  }

  override select(columns: Column[], rest: Sql): AsyncIterable<Row[]> {
    const table = this.table!;
    const read = keyOf(table).length > 0 ? this.keyed : this.keyless;
    return read.call(this, table, columns as Db2Column[], rest);
  }

  private async *keyed(table: Db2Table, wanted: Db2Column[], rest: Sql): AsyncGenerator<Row[]> {
    const unasked = keyOf(table).filter((key) => !wanted.some(({ name }) => name === key));
    const columns = [...wanted, ...table.columns.filter(({ name }) => unasked.includes(name))];
    const lobs = columns.flatMap(({ large }, at) => (large ? [at] : []));
    const asked = (row: Row) => row.slice(0, wanted.length);
    const rewind = new KeyedRewind(keyPlaces(table, columns));
    const [scanned, originals] = [new Pages(), new Pages()];
    try {
      await this.scan(table, columns, rest, scanned);
      for await (const movements of this.movements(table, columns, rest))
        originals.add(movements.filter((movement) => rewind.isOriginal(movement)).map(({ row }) => row));
      for (const rows of scanned.drain()) yield rows.filter((row) => rewind.isUntouched(row)).map(asked);
      for (const rows of originals.drain()) {
        for (const row of rows) {
          const whole = [...row];
          await fillLobs(this.connection, table, columns, whole, lobs);
          yield [asked(whole)];
        }
      }
    } finally {
      scanned.close();
      originals.close();
    }
  }

  private async *keyless(table: Db2Table, columns: Db2Column[], rest: Sql): AsyncGenerator<Row[]> {
    const scanned = new Pages();
    try {
      let unsure: Set<string> | undefined;
      for (let scans = 0; unsure?.size !== 0; scans++) {
        if (scans === MOST_SCANS)
          throw unsettled(`${formatTableName(table)} has no key, and some of its rows never rest`);
        const rewind: KeylessRewind = new KeylessRewind(await this.capture.progress(), unsure);
        await this.scan(table, columns, rest, scanned);
        for await (const movements of this.movements(table, columns, rest))
          for (const one of movements) rewind.add(one);
        for (const rows of scanned.drain()) yield rows.filter((row) => rewind.wasThere(row));
        for (const row of rewind.departed()) yield [row];
        unsure = rewind.unsure;
      }
    } finally {
      scanned.close();
    }
  }

  private async scan(table: Db2Table, columns: Db2Column[], rest: Sql, into: Pages): Promise<void> {
    const names = table.columns.map(({ name }) => quote(name)).join(', ');
    const query = sql`WITH ${raw(`${ROWS} AS (SELECT ${names} FROM ${qualified(table)})`)} SELECT ${selectList(columns)} ${rest}`;
    for await (const rows of this.read(columns, query)) into.add(rows);
  }

  /** From the position until now, which takes in whatever a scan that has just ended can have seen. */
  private async *movements(table: Db2Table, columns: Db2Column[], rest: Sql): AsyncGenerator<Movement[]> {
    const now = await this.capture.now();
    const registration = await this.registrationOf(table);
    if (registration.newest <= this.position) return;
    const query = sql`WITH ${raw(`${ROWS} AS (${rowImages(table, registration, this.position, now)})`)}
      SELECT IBMSNAP_COMMITSEQ, IBMSNAP_ARRIVES, IBMSNAP_MOVED, ${selectList(columns)} ${rest}
       ORDER BY IBMSNAP_COMMITSEQ, IBMSNAP_INTENTSEQ, IBMSNAP_ARRIVES`;
    for await (const page of this.connection.pages(query)) {
      yield page.map(([commit, arrives, moved, ...cells]) => ({
        commit: positionOf(commit)!,
        arrives: arrives === 1,
        moved: moved === 1,
        row: columns.map((column, i) => textOf(column, cells[i])),
      }));
    }
    await this.registrationOf(table);
  }

  /** Throws unless the change-data table holds every change since the position. */
  private async registrationOf(table: Db2Table): Promise<Registration> {
    const registration = (await readRegistrations(this.capture)).find((one) => isFor(one, table));
    const isUnbroken =
      registration?.isActive && registration.sourceId === table.id && registration.oldest <= this.position;
    const why = isUnbroken
      ? misfitOf((await readLayouts(this.capture, [registration]))[0]!)
      : "Db2's Capture program has not kept all its changes";
    if (why) throw fault('55000', `${formatTableName(table)} cannot be read as of one moment: ${why}. Refresh it.`);
    return registration!;
  }
}

/** Each old and each new row between two positions, under the table's own column names. */
function rowImages(table: Db2Table, { changes, prefix }: Registration, after: Position, upTo: Position): string {
  const moved = keyOf(table).map((name) => `${quote(name)} <> ${quote(prefix + name)}`);
  const images = (operations: string, arrives: string, front: string) => {
    const values = table.columns.map(
      ({ name, type, large }) => `${large ? `CAST(NULL AS ${type})` : quote(front + name)} AS ${quote(name)}`,
    );
    return `SELECT IBMSNAP_COMMITSEQ, IBMSNAP_INTENTSEQ, ${arrives} AS IBMSNAP_ARRIVES,
        CASE WHEN IBMSNAP_OPERATION = 'U' AND (${moved.join(' OR ') || '1 = 0'}) THEN 1 ELSE 0 END AS IBMSNAP_MOVED, ${values.join(', ')}
      FROM ${qualified(changes)} WHERE IBMSNAP_OPERATION IN (${operations})
       AND IBMSNAP_COMMITSEQ > ${sequence(after)} AND IBMSNAP_COMMITSEQ <= ${sequence(upTo)}`;
  };
  const unlessDeleted = "CASE IBMSNAP_OPERATION WHEN 'D' THEN 0 ELSE 1 END";
  return `${images("'I', 'U', 'D'", unlessDeleted, '')} UNION ALL ${images("'U'", '0', prefix!)}`;
}
