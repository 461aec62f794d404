import { setImmediate } from 'node:timers/promises';
import type { Operation } from '../../../model/change.ts';
import type { Body, Spool } from '../../../runtime/spool.ts';
import { ImageReader, NULL, textAt } from '../../../wire/row-images.ts';
import { MarkerTable } from '../../common/marker-table.ts';
import type { LogHandler, Relation } from '../../source.ts';
import type { Cascader } from './cascades.ts';
import type { Effect } from './effects.ts';
import { Undecodable } from './events.ts';
import { readRows } from './rows.ts';
import type { RowLayout } from './tables.ts';

export type Entry =
  | { kind: 'rows' | 'marker'; layout: RowLayout; cascader: Cascader | undefined; body: Body }
  | { kind: 'truncate'; relation: Relation }
  | Exclude<Effect, { kind: 'truncate' }>;

/** A long transaction lets the queues catch up this often. */
const BREATH_BYTES = 256 * 1024;

export const whyUnread = (cause: string) => `a change could not be read, because ${cause}`;

/** One transaction's changes. They are held until its end, since the log can still take them back. */
export class Group {
  private entries: Entry[] = [];
  private savepoints?: Map<string, number>;

  constructor(private readonly spool: Spool) {}

  add(entry: Entry): void {
    this.entries.push(entry);
  }

  savepoint(name: string): void {
    this.savepoints ??= new Map();
    this.savepoints.set(name.toLowerCase(), this.entries.length);
  }

  /** With no name, all the way. A savepoint from before the transaction's first change is not logged. */
  rollBack(name?: string): void {
    const kept = name === undefined ? 0 : (this.savepoints?.get(name.toLowerCase()) ?? 0);
    for (const entry of this.entries.splice(kept)) if ('body' in entry) this.spool.free(entry.body);
  }

  /** Hands over the changes. The caller must wait for a returned promise. */
  replay(handler: LogHandler, from = 0): Promise<void> | undefined {
    const { entries, spool } = this;
    for (let at = from, bytes = 0; at < entries.length; ) {
      const entry = entries[at++]!;
      if (entry.kind === 'unlogged') handler.unlogged(entry.ids, entry.reason);
      else if (entry.kind === 'altered') for (const [id, hints] of entry.tables) handler.altered?.(id, hints);
      else if (entry.kind === 'truncate') handler.truncate([entry.relation], new Set(entry.relation.ids));
      else {
        replayRows(spool.read(entry.body), entry, handler);
        spool.free(entry.body);
        bytes += entry.body.length;
      }
      if (bytes > BREATH_BYTES) return this.resume(handler, at);
    }
    return undefined;
  }

  /** Other work gets its turn too, or the lease would run out meanwhile. */
  private async resume(handler: LogHandler, at: number): Promise<void> {
    await (handler.caughtBreath(true) ?? setImmediate());
    return this.replay(handler, at);
  }
}

const markers = new ImageReader();

function replayRows(
  event: Buffer,
  { kind, layout, cascader }: Extract<Entry, { body: Body }>,
  handler: LogHandler,
): void {
  const { relation } = layout;
  const mark = (_operation: Operation, images: Buffer, end: number) => {
    markers.read(images, 0, end, relation);
    if (markers.beforeRole) return;
    const [id, body] = [markers.after[0]!, markers.after[1]!].map((cell) =>
      cell === NULL ? null : textAt(images, cell),
    );
    const text = MarkerTable.markerOf(id, body);
    if (text !== undefined) handler.marker(text);
  };
  const change: typeof mark = (operation, images, end) => {
    handler.change(operation, relation, images, 0, end);
    cascader?.(operation, images, end, handler);
  };
  try {
    readRows(event, layout, kind === 'marker' ? mark : change);
  } catch (error) {
    if (!(error instanceof Undecodable)) throw error;
    handler.unlogged(relation.ids, whyUnread(error.message));
  }
}
