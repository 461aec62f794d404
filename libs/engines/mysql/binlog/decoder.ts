import { isAscii } from 'node:buffer';
import { QrelayError } from '../../../model/errors.ts';
import type { Position } from '../../../model/position.ts';
import { Spool } from '../../../runtime/spool.ts';
import type { Transaction } from '../../../wire/records.ts';
import type { LogHandler } from '../../source.ts';
import type { MyDatabase } from '../database.ts';
import { taggedGtids } from '../gtid-set.ts';
import { Cascades } from './cascades.ts';
import type { Charset } from './charsets.ts';
import { effectOf } from './effects.ts';
import * as Event from './events.ts';
import { Group, whyUnread } from './group.ts';
import type { Numbering } from './numbering.ts';
import { ResumePoints } from './resume-points.ts';
import { ROWS_KINDS } from './rows.ts';
import { type LoggedQuery, readQuery, tokenize } from './statement.ts';
import { LoggedTables } from './tables.ts';

const MARIADB_FLAGS = Event.HEADER_BYTES + 12;
const [STANDALONE, PREPARES_XA] = [1, 64];
const ROWS_FLAGS = Event.HEADER_BYTES + 6;
const NO_FOREIGN_KEY_CHECKS = 2;
const IGNORABLE = 0x80;
const SHORT_STATEMENT_BYTES = 400;

type Pending = Promise<void> | undefined;

/** Turns the log's events into committed transactions. */
export class BinlogDecoder {
  readonly points = new ResumePoints();
  transaction?: Transaction;
  private readonly spool = new Spool();
  private readonly tables: LoggedTables;
  private readonly cascades: Cascades;
  /** XA transactions are logged when they are prepared, and may be committed or rolled back much later. */
  private readonly prepared = new Map<string, Group>();
  private group?: Group;
  /** The group is one statement, with no commit of its own. */
  private standalone = false;
  /** The group was handled before, and is read only to get past it. */
  private isRepeat = false;
  private xid = '';

  constructor(
    private readonly db: MyDatabase,
    private readonly numbering: Numbering,
    private readonly after: Position,
    private readonly markerTableId: string | undefined,
    private readonly handler: LogHandler,
  ) {
    this.tables = new LoggedTables(db);
    this.cascades = new Cascades(db);
  }

  /** The event comes without its checksum. The next must wait for a returned promise. */
  decode(event: Buffer): Pending {
    const type = event[4]!;
    if (ROWS_KINDS[type] || type === Event.PARTIAL_UPDATE_ROWS) return void this.rows(event);
    switch (type) {
      case Event.TABLE_MAP: {
        const captured = this.handler.tableIds();
        if (!this.isRepeat && !this.cascades.isCurrent(captured))
          return this.cascades.read(captured).then(() => this.decode(event));
        const table = this.isRepeat ? undefined : this.tables.map(event);
        return table && !table.layout && this.wants(table.id) ? this.tables.learn(table, event) : undefined;
      }
      case Event.MARIADB_GTID:
      case Event.MYSQL_GTID:
      case Event.MYSQL_ANONYMOUS_GTID:
        return void this.begin(event);
      case Event.XID:
        return this.commit();
      case Event.QUERY:
      case Event.COMPRESSED_QUERY:
      case Event.EXECUTE_LOAD_QUERY:
        return this.query(readQuery(event));
      case Event.XA_PREPARE: {
        const inOnePhase = event[Event.HEADER_BYTES] === 1;
        if (!inOnePhase) this.prepared.set(this.xid, this.swapGroup(new Group(this.spool)));
        return this.commit();
      }
      case Event.TRANSACTION_PAYLOAD:
        this.loseAll('a transaction was logged compressed: turn binlog_transaction_compression off');
        return this.commit();
      case Event.ROTATE:
        this.numbering.file = event.toString('utf8', Event.HEADER_BYTES + 8);
        return undefined;
      case Event.MYSQL_TAGGED_GTID:
        throw taggedGtids();
      default:
        if (Event.HARMLESS.has(type) || event[17]! & IGNORABLE) return undefined;
        throw new QrelayError(
          type === Event.INCIDENT
            ? 'The source reports that it lost changes from its binary log.'
            : `The binary log holds an event of unknown type ${type}.`,
          'To start over, run `qrelay teardown`, then `qrelay setup --replace-rows`.',
        );
    }
  }

  close(): void {
    this.spool.close();
  }

  private wants(id: string): boolean {
    return id === this.markerTableId || this.handler.tableIds().has(id) || this.cascades.isParent(id);
  }

  private begin(event: Buffer): void {
    const { numbering, points } = this;
    // A group with no end was cut short by a crash, and rolled back.
    this.group?.rollBack();
    if (this.prepared.size === 0 && points.isDue) points.add(numbering.pointBefore(event));
    this.tables.tidy();
    this.transaction = numbering.next(event);
    this.group = new Group(this.spool);
    const isMariaDb = event[4] === Event.MARIADB_GTID;
    this.standalone = !isMariaDb || (event[MARIADB_FLAGS]! & STANDALONE) !== 0;
    this.isRepeat = this.transaction.position <= this.after && !(isMariaDb && event[MARIADB_FLAGS]! & PREPARES_XA);
  }

  private rows(event: Buffer): void {
    const table = this.isRepeat ? undefined : this.tables.ofRows(event);
    if (!table || !this.wants(table.id)) return;
    const layout =
      event[4] === Event.PARTIAL_UPDATE_ROWS
        ? 'JSON was logged in part: clear binlog_row_value_options'
        : table.layout!;
    if (typeof layout === 'string') {
      this.group!.add({ kind: 'unlogged', ids: this.cascades.reachedFrom(table.id), reason: whyUnread(layout) });
      return;
    }
    const kind = table.id === this.markerTableId ? 'marker' : 'rows';
    const cascader = event[ROWS_FLAGS]! & NO_FOREIGN_KEY_CHECKS ? undefined : this.cascades.of(layout.relation);
    this.group!.add({ kind, layout, cascader, body: this.spool.put(event) });
  }

  private query(query: LoggedQuery): Pending {
    const text = query.text.toString('latin1', 0, SHORT_STATEMENT_BYTES);
    if (text === 'BEGIN' || text.startsWith('XA START ')) {
      this.standalone = false;
      this.isRepeat &&= text === 'BEGIN';
      return undefined;
    }
    if (text === 'ROLLBACK') this.group?.rollBack();
    if (text === 'COMMIT' || text === 'ROLLBACK') return this.commit();
    const [, verb, name] = /^(SAVEPOINT|ROLLBACK TO|XA END|XA COMMIT|XA ROLLBACK) (.*)/s.exec(text) ?? [];
    if (verb === 'SAVEPOINT') this.group!.savepoint(name!);
    else if (verb === 'ROLLBACK TO') this.group!.rollBack(name!);
    else if (verb === 'XA END') this.xid = name!;
    else if (verb) this.settle(name!, verb === 'XA COMMIT');
    else if (!this.isRepeat && this.group)
      return this.statement(query).then(() => (this.standalone ? this.commit() : undefined));
    return this.standalone ? this.commit() : undefined;
  }

  private settle(xid: string, commits: boolean): void {
    const group = this.prepared.get(xid);
    this.prepared.delete(xid);
    if (!commits) group?.rollBack();
    else if (group) this.swapGroup(group);
    else this.loseAll('an XA transaction was committed that had been prepared before capture began');
  }

  private async statement({ schema, text, collation }: LoggedQuery): Promise<void> {
    const charset =
      collation === undefined || isAscii(text) ? undefined : await this.tables.charsets.ofCollation(collation);
    const tokens = tokenize(decodeLeniently(text, charset));
    const effect = await effectOf(this.db, tokens, schema, this.handler.tableIds(), this.cascades);
    if (this.cascades.follow(tokens, this.transaction!.position) && effect?.kind === 'altered') {
      const reason = 'a foreign key was dropped while capture was behind, and may have changed rows before that';
      this.group!.add({ kind: 'unlogged', ids: effect.tables.map(([id]) => id), reason });
    }
    if (effect && effect.kind !== 'truncate') this.group!.add(effect);
    const relation = effect?.kind === 'truncate' && (await this.tables.relationOf(effect.table));
    if (relation) this.group!.add({ kind: 'truncate', relation });
  }

  private loseAll(reason: string): void {
    this.group!.add({ kind: 'unlogged', ids: [...this.handler.tableIds()], reason });
  }

  private swapGroup(group: Group | undefined): Group {
    const earlier = this.group!;
    this.group = group;
    return earlier;
  }

  private commit(): Pending {
    const { handler, transaction } = this;
    const group = this.swapGroup(undefined);
    if (!group) return undefined;
    if (transaction!.position <= this.after) return void group.rollBack();
    handler.begin(transaction!);
    const replaying = group.replay(handler);
    return replaying ? replaying.then(() => handler.commit()) : handler.commit();
  }
}

/** A statement may hold raw bytes in its strings, which say nothing of the tables that it names. */
function decodeLeniently(text: Buffer, charset: Charset | undefined): string {
  try {
    return charset?.decode(text) ?? text.toString();
  } catch {
    return text.toString();
  }
}
