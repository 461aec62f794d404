import { MARKERS } from '../../libs/engines/markers.ts';
import type { LogReaderId, LogStream, Source } from '../../libs/engines/source.ts';
import { earliest, type Position } from '../../libs/model/position.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import { Scope } from '../../libs/runtime/scope.ts';
import { Wakeup } from '../../libs/runtime/wakeup.ts';
import type { Lane } from './lane.ts';
import { LogReader, type ReaderEvents } from './log-reader.ts';

/** How long the first open lane waits for the others, so that they can all start on one reader. */
const GATHER_MS = 1000;

/**
 * Keeps every open lane on a reader. The main reader serves all that are up to date. A lane that is behind it
 * catches up on a reader of its own, and rejoins.
 */
export class Readers {
  main?: LogReader;
  private mainStream?: LogStream;
  private readonly asides = new Set<LogReader>();
  private waiting: Lane[] = [];
  private readonly wakeup: Wakeup;

  constructor(
    private readonly scope: Scope,
    private readonly source: Source,
    private readonly id: LogReaderId,
    private readonly events: Omit<ReaderEvents, 'between'> & {
      expectedLanes(): number;
      failed(error: unknown): Promise<void>;
    },
    private readonly log: Logger,
  ) {
    this.wakeup = new Wakeup(scope.signal);
  }

  add(lane: Lane): void {
    this.waiting.push(lane);
    lane.scope.signal.addEventListener('abort', () => {
      this.waiting = this.waiting.filter((other) => other !== lane);
      for (const reader of this.all()) reader.detach(lane);
      this.wakeup.notify();
    });
    this.wakeup.notify();
  }

  /** Resolves once the lane has had every transaction up to the position, and has left its reader. */
  async runUntil(lane: Lane, position: Position, needsReader = true): Promise<void> {
    const reached = new Promise<void>((resolve) => {
      lane.limit = { position, reached: resolve };
    });
    if (needsReader) this.add(lane);
    await this.source.emitMarker(this.id, MARKERS.schema);
    await Promise.race([reached, lane.scope.ended]);
    lane.scope.signal.throwIfAborted();
  }

  forgetRoutes(): void {
    for (const reader of this.all()) reader.forgetRoutes();
  }

  release(upTo: Position): void {
    this.mainStream?.release(upTo);
  }

  async close(): Promise<void> {
    await this.mainStream?.close();
  }

  async run(): Promise<void> {
    for (;;) {
      const [lane] = this.waiting;
      if (this.main?.lanes.length === 0) await this.closeMain();
      else if (!lane) await this.wakeup.wait();
      else if (!this.main) await this.openMain();
      else {
        this.waiting.shift();
        if (this.main.canTake(lane)) this.main.attach(lane);
        else lane.scope.spawn(this.catchUp(lane));
      }
    }
  }

  private all(): LogReader[] {
    return [...this.asides, ...(this.main ? [this.main] : [])];
  }

  /** Only the main reader releases the log, so lanes that were catching up come back to a new one. */
  private async closeMain(): Promise<void> {
    const stream = this.mainStream;
    this.main = this.mainStream = undefined;
    for (const aside of this.asides) for (const lane of aside.lanes) lane.scope.end();
    await stream?.close();
  }

  private async openMain(): Promise<void> {
    const { scope } = this;
    const deadline = Date.now() + GATHER_MS;
    while (this.waiting.length < this.events.expectedLanes() && Date.now() < deadline)
      await this.wakeup.wait(deadline - Date.now());
    const lanes = this.waiting.splice(0);
    if (lanes.length === 0) return;
    const after = earliest(lanes.map((lane) => lane.scanned));
    this.main = new LogReader(after, { ...this.events, between: () => {} }, scope.signal);
    for (const lane of lanes) this.main.attach(lane);
    const report = async (error: unknown) => {
      if (!scope.signal.aborted) await this.events.failed(error);
      throw error;
    };
    this.mainStream = await this.source.readLog(this.id, { after, aside: false }, this.main).catch(report);
    scope.spawn(this.mainStream.finished.catch(report));
    if (scope.signal.aborted) await this.close();
  }

  private catchUp(lane: Lane): Promise<void> {
    this.log.info(`${lane.definition.name} is catching up beside the other queues.`);
    return Scope.run(lane.scope.signal, async (scope) => {
      const between = () => {
        if (reader.lanes.length === 0) return scope.end();
        if (!this.main?.canTake(lane)) return;
        reader.detach(lane);
        this.main.attach(lane);
        lane.breathe(false);
        this.log.info(`${lane.definition.name} has caught up.`);
        scope.end();
      };
      const reader = new LogReader(lane.scanned, { ...this.events, between }, scope.signal);
      reader.attach(lane);
      this.asides.add(reader);
      scope.own({ close: () => this.asides.delete(reader) });
      await scope.own(await this.source.readLog(this.id, { after: lane.scanned, aside: true }, reader)).finished;
    });
  }
}
