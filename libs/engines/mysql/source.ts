import { randomBytes } from 'node:crypto';
import { listProblems, QrelayError } from '../../model/errors.ts';
import type { Position } from '../../model/position.ts';
import { formatTableName, type Table } from '../../model/table.ts';
import { MarkerTable } from '../common/marker-table.ts';
import type { SqlSession } from '../engine.ts';
import type {
  Alteration,
  CapturedTable,
  CapturePlan,
  Inspection,
  LogHandler,
  LogReaderId,
  ReadOptions,
  Source,
  Watch,
} from '../source.ts';
import { BinlogStream } from './binlog/stream.ts';
import { readBlueprint } from './blueprint.ts';
import type { MyTable } from './catalog.ts';
import type { MyDatabase } from './database.ts';
import { currentPoint, type LogPoint, logSince, positionOf } from './log-point.ts';
import { openSnapshot } from './snapshot.ts';
import { checkSource } from './source-checks.ts';

/** The server keeps its log by age alone. The marker table remembers where the reader must start. */
export class MySource implements Source {
  constructor(private readonly db: MyDatabase) {}

  async planCapture(reader: LogReaderId, tables: CapturedTable[]): Promise<CapturePlan> {
    const { db } = this;
    const checked = await checkSource(
      db,
      tables.map(({ table }) => table as MyTable),
      [reader.controlSchema],
    );
    const isNew = !(await this.startOf(reader));
    const start = async () => JSON.stringify(await currentPoint(db, db.version));
    const steps = isNew ? [this.markers(reader).create(db, start, { bodyType: 'text' })] : [];
    return { reader, problems: checked.problems, notices: isNew ? checked.notices : [], alterations: [], steps };
  }

  async planRelease(reader: LogReaderId, _alterations: Alteration[], keep?: string[]) {
    const markers = this.markers(reader);
    return { steps: !keep && (await markers.exists(this.db)) ? [markers.drop(this.db)] : [], restored: [] };
  }

  async inspect(_reader: LogReaderId, tables: Pick<Table, 'id'>[]): Promise<Inspection[]> {
    const present = new Set((await this.db.listTables()).map(formatTableName));
    return tables.map(({ id }) => ({
      partitionIds: [],
      drift: present.has(id) ? undefined : 'the source table was dropped',
    }));
  }

  async retainedLog(reader: LogReaderId) {
    const start = await this.startOf(reader);
    return (
      start && { released: reader.released ?? positionOf(start), ...(await logSince(this.db, this.db.version, start)) }
    );
  }

  async currentPosition(session: SqlSession = this.db): Promise<Position> {
    return positionOf(await currentPoint(session, this.db.version));
  }

  async emitMarker(reader: LogReaderId, text: string, transaction?: SqlSession): Promise<Position> {
    const before = await this.currentPosition(transaction);
    await this.markers(reader).emit(this.db, text, transaction);
    return before + 1n;
  }

  async readLog(reader: LogReaderId, { after, aside }: ReadOptions, handler: LogHandler) {
    const markers = this.markers(reader);
    const from = await this.startOf(reader);
    if (!from) throw new QrelayError(`The marker table ${markers.name.name} is gone.`);
    const store = aside ? undefined : (point: LogPoint) => markers.storeState(this.db, JSON.stringify(point));
    const stream = new BinlogStream(
      this.db,
      { from, after, markerTableId: formatTableName(markers.name), store },
      handler,
    );
    await stream.start();
    return stream;
  }

  async watch(captured: CapturedTable[], controlSchema: string): Promise<Watch> {
    const { db } = this;
    const tables = captured.map(({ table }) => table as MyTable);
    const { problems } = await checkSource(db, tables, []);
    if (problems.length > 0) throw new QrelayError(`These must be mended first:\n${listProblems(problems)}`);
    return {
      reader: { id: `tail_${randomBytes(8).toString('hex')}`, publication: null, controlSchema, released: null },
      tableIds: tables.map(({ id }) => id),
      notices: [],
      async keepLog(handler) {
        const from = await currentPoint(db, db.version);
        return new BinlogStream(db, { from, after: positionOf(from) }, handler);
      },
      close: async () => {},
    };
  }

  openSnapshot(_reader: LogReaderId, tables: Table[], readers: number, signal: AbortSignal) {
    return openSnapshot(this.db.url, tables, readers, signal);
  }

  blueprint(table: Table) {
    return readBlueprint(this.db, table as MyTable);
  }

  private markers(reader: LogReaderId): MarkerTable {
    return new MarkerTable(this.db.dialect, reader);
  }

  private async startOf(reader: LogReaderId): Promise<LogPoint | undefined> {
    const state = await this.markers(reader).readState(this.db);
    return state === undefined ? undefined : JSON.parse(state);
  }
}
