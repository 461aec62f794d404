import type { Installation } from '../control/installations.ts';
import type { Database } from '../engines/engine.ts';
import { MARKERS } from '../engines/markers.ts';
import type { LogHandler, LogStream, Relation } from '../engines/source.ts';
import { type Position, START } from '../model/position.ts';
import { formatTableName, type Table } from '../model/table.ts';
import { pause } from '../runtime/scope.ts';

const POLL_MS = 50;

/** Reads the source's log beside capture, to learn whether anything still writes to these tables. */
export class WriteWatch implements LogHandler {
  private readonly written = new Set<string>();
  private readonly names: Map<string, string>;
  private readonly ids: Set<string>;
  private position: Position = START;
  private beginning: Position = START;
  private stream!: LogStream;

  private constructor(
    private readonly db: Database,
    private readonly installation: Installation,
    tables: Table[],
  ) {
    this.names = new Map(tables.map((table) => [table.id, formatTableName(table)]));
    this.ids = new Set(this.names.keys());
  }

  static async open(db: Database, installation: Installation, tables: Table[]): Promise<WriteWatch> {
    const watch = new WriteWatch(db, installation, tables);
    const after = await db.source.currentPosition();
    watch.stream = await db.source.readLog(installation, { after, aside: true }, watch);
    return watch;
  }

  /** The tables that were written between its opening and this call. */
  async writtenSoFar(signal: AbortSignal): Promise<string[]> {
    const marker = await this.db.source.emitMarker(this.installation, MARKERS.wait);
    while (this.position < marker && this.written.size === 0) {
      await Promise.race([pause(POLL_MS, signal), this.stream.finished]);
      signal.throwIfAborted();
    }
    return [...this.written].sort();
  }

  close(): Promise<void> {
    return this.stream.close();
  }

  begin({ position }: { position: Position }): void {
    this.beginning = position;
  }

  change(_operation: unknown, { ids }: Relation): void {
    this.unlogged(ids);
  }

  tableIds(): Set<string> {
    return this.ids;
  }

  unlogged(ids: string[]): void {
    for (const id of ids) if (this.names.has(id)) this.written.add(this.names.get(id)!);
  }

  truncate(relations: Relation[]): void {
    for (const relation of relations) this.change(undefined, relation);
  }

  marker(): void {}

  commit(): undefined {
    this.reached(this.beginning);
  }

  reached(position: Position): void {
    if (position > this.position) this.position = position;
  }

  caughtBreath(): undefined {}
}
