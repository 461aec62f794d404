import { randomBytes } from 'node:crypto';
import { listProblems, type Problem, QrelayError } from '../../model/errors.ts';
import { START } from '../../model/position.ts';
import { type Blueprint, formatTableName, type Table } from '../../model/table.ts';
import { MarkerTable } from '../common/marker-table.ts';
import type { SqlSession } from '../engine.ts';
import type {
  Alteration,
  CapturedTable,
  Inspection,
  LogHandler,
  LogReaderId,
  ReadOptions,
  Source,
  Watch,
} from '../source.ts';
import { planCapture, planRelease, supplementalLogging } from './capture-plan.ts';
import { describeByIds, type OracleTable } from './catalog.ts';
import type { OracleDatabase } from './database.ts';
import { OracleLogStream } from './log-stream.ts';
import { Privileges } from './privileges.ts';
import { formatState, presentState, readState, retainedLog } from './reader-state.ts';
import { currentScn, positionAfter, type RestartPoint } from './scn.ts';
import { openSnapshot } from './snapshot.ts';
import { readLogging, tableProblems, userProblems } from './source-checks.ts';

export class OracleSource implements Source {
  constructor(private readonly db: OracleDatabase) {}

  planCapture(reader: LogReaderId, tables: CapturedTable[]) {
    return planCapture(this.db, reader, tables);
  }

  planRelease(reader: LogReaderId, alterations: Alteration[], keep?: string[]) {
    return planRelease(this.db, reader, alterations, keep);
  }

  async inspect(_reader: LogReaderId, wanted: Pick<Table, 'id'>[]): Promise<Inspection[]> {
    if (wanted.length === 0) return [];
    const found = await describeByIds(
      this.db,
      wanted.map(({ id }) => id),
    );
    const tables = new Map(found.map((table) => [table.id, table]));
    const logging = await readLogging(this.db);
    const driftOf = (table: Table | undefined) => {
      if (!table) return 'the source table was dropped';
      if (!logging.logsWholeRows(table)) return 'its supplemental logging was turned off';
      return logging.canSkipLog(table) ? 'it was made NOLOGGING, so direct loads are not logged' : undefined;
    };
    return wanted.map(({ id }) => ({ partitionIds: [], drift: driftOf(tables.get(id)) }));
  }

  retainedLog(reader: LogReaderId) {
    return retainedLog(this.db, reader);
  }

  async currentPosition() {
    return positionAfter(await currentScn(this.db));
  }

  async emitMarker(reader: LogReaderId, text: string, transaction?: SqlSession) {
    const position = positionAfter(await currentScn(transaction ?? this.db));
    await new MarkerTable(this.db.dialect, reader).emit(this.db, text, transaction);
    return position;
  }

  async readLog(reader: LogReaderId, { after, aside }: ReadOptions, handler: LogHandler) {
    const { db } = this;
    const markers = new MarkerTable(db.dialect, reader);
    const [[table], state] = [await db.describe([markers.name]), await readState(db, reader)];
    if (!table || !state)
      throw new QrelayError(`The marker table ${formatTableName(markers.name)} is gone.`, 'Run `qrelay status`.');
    const store = aside
      ? undefined
      : (point: RestartPoint) => markers.storeState(db, formatState({ ...state, ...point }));
    const stream = await OracleLogStream.open(db, handler, { from: state, after, markerTableId: table.id, store });
    await stream.start();
    return stream;
  }

  /** The database keeps its log in any case, so this leaves no trace there. */
  async watch(tables: CapturedTable[], controlSchema: string): Promise<Watch> {
    const { db } = this;
    const privileges = await Privileges.read(db);
    const refuse = (problems: Problem[]) => {
      if (problems.length > 0) throw new QrelayError(`These must be mended first:\n${listProblems(problems)}`);
    };
    refuse(userProblems(db, privileges));
    const logging = await readLogging(db);
    const logged = tables.filter(({ table }) => logging.logsWholeRows(table));
    const notices = tables
      .filter((captured) => !logged.includes(captured))
      .map(
        ({ table }) =>
          `${formatTableName(table)} is left out. To include it, run: ${supplementalLogging('ADD', table)};`,
      );
    refuse([...logging.problems, ...logged.flatMap((captured) => tableProblems(captured, privileges, logging))]);
    if (logged.length === 0) throw new QrelayError(notices.join('\n'));
    return {
      reader: { id: `tail_${randomBytes(8).toString('hex')}`, publication: null, controlSchema, released: null },
      tableIds: logged.map(({ table }) => table.id),
      notices,
      keepLog: async (handler) => OracleLogStream.open(db, handler, { from: await presentState(db), after: START }),
      close: async () => {},
    };
  }

  openSnapshot(_reader: LogReaderId, tables: Table[], readers: number, signal: AbortSignal) {
    return openSnapshot(this.db, tables, readers, signal);
  }

  async blueprint(table: Table): Promise<Blueprint> {
    const { engine, nameCase } = this.db.dialect;
    return { table, engine, nameCase, indexes: (table as OracleTable).indexes, native: undefined };
  }
}
