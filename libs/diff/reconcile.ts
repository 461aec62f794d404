import sql, { join } from 'sql-template-tag';
import { givingWay } from '../changes/give-way.ts';
import { databaseOf, loopingMaps, type QueueMapConfig } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import { Control } from '../control/control.ts';
import { EXCEPTIONS, type NewException, recordExceptions } from '../control/exceptions.ts';
import { openTarget } from '../control/lookup.ts';
import { readCheckpoint } from '../control/receive-queues.ts';
import { rowFromJson } from '../control/stored-rows.ts';
import { readSubscriptions } from '../control/targets.ts';
import { formatLine } from '../engines/lines.ts';
import { connectWriter } from '../engines/registry.ts';
import type { SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import { trailOf } from '../jobs/connect.ts';
import type { RowValues } from '../model/change.ts';
import { QrelayError } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import type { Position } from '../model/position.ts';
import type { Subscription } from '../model/subscription.ts';
import { type Column, formatTableName } from '../model/table.ts';
import type { Scope } from '../runtime/scope.ts';
import { sweep } from '../topology/sweep.ts';
import type { Finding } from './differences.ts';
import { findingsIn } from './look-up.ts';
import { repairMarked } from './repair.ts';
import { watchRows } from './resting-rows.ts';
import { pairTables, type Row, type TablePair } from './table-pair.ts';

/** An exception names two keys at most. */
const PAGE_EXCEPTIONS = 500;
const MOST_FAILURES = 3;

interface Member {
  map: QueueMapConfig;
  subscription: Subscription;
}

interface Suspicion {
  id: string;
  member: Member;
  keys: RowValues[];
}

/**
 * A rule settles each conflict as it sees it, but when a row changes and changes back, or is deleted and inserted again,
 * the two ends may see different conflicts. So each row that was in one is compared once it is at rest, and made the
 * leading side's if it differs.
 */
export class Reconciler {
  private readonly writers = new Map<string, RowWriter>();
  private readonly readers = new Map<string, SnapshotReader>();
  private readonly failures = new Map<string, number>();

  constructor(
    private readonly connections: Connections,
    private readonly scope: Scope,
  ) {}

  /** Goes through the unsettled conflicts once. Returns how many it found, of which some may be left. */
  async reconcile(): Promise<number> {
    const members = await this.members();
    const failedBefore = [...this.failures];
    const settling = members.filter(({ subscription }) => subscription.reshaping.twoWay?.settles);
    let found = 0;
    for (const map of new Set(settling.map((member) => member.map))) {
      const control = await this.connections.control(map.target);
      for (let above = '0'; ; ) {
        const match = sql`recvq = ${map.queue} AND unsettled = 'Y' AND exception_id > ${above}`;
        const rows = await control.select(EXCEPTIONS, match, {
          columns: 'exception_id, subname, target_keys',
          order: 'exception_id',
          limit: PAGE_EXCEPTIONS,
        });
        if (rows.length === 0) break;
        above = rows.at(-1)!.exception_id!;
        found += rows.length;
        const left = new Set<string>();
        for (const member of settling.filter((one) => one.map === map)) {
          const own = rows.filter(({ subname }) => subname === member.subscription.name);
          const suspicions = own.map((row) => ({
            id: row.exception_id!,
            member,
            keys: JSON.parse(row.target_keys!).map(rowFromJson),
          }));
          const leads = ({ subscription: { reshaping } }: Member) =>
            reshaping.twoWay!.leads && reshaping.twoWay!.circle === member.subscription.reshaping.twoWay!.circle;
          for (const leader of own.length > 0 ? settling.filter(leads) : [])
            for (const id of await this.settle(leader, suspicions)) left.add(id);
        }
        const settled = rows.map(({ exception_id }) => exception_id!).filter((id) => !left.has(id));
        if (settled.length > 0)
          await control.update(
            EXCEPTIONS,
            { unsettled: null, target_keys: null },
            sql`exception_id IN (${join(settled)})`,
          );
      }
    }
    for (const [row, count] of failedBefore) if (this.failures.get(row) === count) this.failures.delete(row);
    return found;
  }

  /** Each peer's table once. */
  async sweepAll(): Promise<void> {
    const peers = (await this.members()).filter(({ subscription }) => subscription.reshaping.peer?.role === 'rows');
    for (const { map, subscription } of new Map(
      peers.map((one) => [`${one.map.target} ${formatTableName(one.subscription.target)}`, one]),
    ).values()) {
      const trail = await trailOf({ control: await this.connections.control(map.target), map }, subscription);
      await sweep(await this.writer(map.target), await this.reader(map.target), subscription, trail);
    }
  }

  async members(): Promise<Member[]> {
    const members: Member[] = [];
    for (const map of loopingMaps(this.connections.config.queueMaps)) {
      const { control } = await openTarget(this.connections, map);
      for (const subscription of await readSubscriptions(control, map.queue)) members.push({ map, subscription });
    }
    return members;
  }

  /** Returns the ids of the suspicions that need another look. */
  private async settle({ map, subscription }: Member, suspicions: Suspicion[]): Promise<string[]> {
    const { connections, scope } = this;
    const [source, control] = [(await connections.control(map.source)).session, await connections.control(map.target)];
    const [pair] = await pairTables(source, control.session, [subscription], connections.config);
    if (pair instanceof QrelayError) throw pair;
    const keysOf = ({ member, keys }: Suspicion) =>
      keys.map((key) => keyIn(pair!, key, member.map.target === map.source));
    const writer = await this.writer(map.target);
    const readers = { source: await this.reader(map.source), target: await this.reader(map.target) };
    const { resting, moving } = await watchRows(
      connections,
      pair!,
      readers,
      suspicions.flatMap(keysOf),
      writer,
      scope.signal,
    );
    const findings = findingsIn(pair!, resting);
    if (findings.size > 0) {
      const { position } = await readCheckpoint(control, map.queue);
      await givingWay(writer, () => repairMarked({ control, map }, writer, pair!, findings));
      const told = [...findings].filter(([text, { error }]) =>
        this.isFinal(`${map.name} ${subscription.name} ${text}`, error),
      );
      await recordExceptions(
        new Control(writer, control.schema),
        map.queue,
        told.map(([, finding]) => divergence(pair!, finding, position)),
      );
      for (const [text, { error }] of told) if (error) findings.delete(text);
    }
    await writer.commit();
    return suspicions
      .filter((one) =>
        keysOf(one)
          .map(formatLine)
          .some((text) => moving.has(text) || findings.has(text)),
      )
      .map(({ id }) => id);
  }

  /** A repair may fail because someone has just written the row. One that fails again and again is left to an operator. */
  private isFinal(row: string, error: string | undefined): boolean {
    const failures = error === undefined ? 0 : (this.failures.get(row) ?? 0) + 1;
    if (failures % MOST_FAILURES === 0) this.failures.delete(row);
    else this.failures.set(row, failures);
    return !this.failures.has(row);
  }

  private async writer(database: string): Promise<RowWriter> {
    if (!this.writers.has(database))
      this.writers.set(
        database,
        this.scope.own(await connectWriter(databaseOf(this.connections.config, database).url(), {})),
      );
    return this.writers.get(database)!;
  }

  private async reader(database: string): Promise<SnapshotReader> {
    if (!this.readers.has(database))
      this.readers.set(
        database,
        this.scope.own(await (await this.connections.control(database)).session.openReader()).reader,
      );
    return this.readers.get(database)!;
  }
}

/** `isAtSource` says that the key has the names of the pair's source. */
function keyIn(pair: TablePair, key: RowValues, isAtSource: boolean): Row {
  const values = Object.entries(key).map(([name, value]) => ({ name, value }));
  const columns = isAtSource ? pair.origins : pair.targetColumns;
  return pair.keyOf(columns.map((column) => findByName(values, column?.name ?? '')?.value ?? null));
}

function divergence(pair: TablePair, { expected, found, error }: Finding, position: Position): NewException {
  const named = (row: Row | undefined, columns: Column[]) =>
    row && Object.fromEntries(columns.map(({ name }, i) => [name, row[i] ?? null]));
  return {
    position,
    subscription: pair.name,
    reason: 'DIVERGED',
    operation: !found ? 'INSERT' : expected ? 'UPDATE' : 'DELETE',
    summary: `the two ends differed after a conflict, and ${error ? "the target refused the leading side's row" : "the leading side's row was taken"}`,
    detail: error,
    before: expected ? undefined : named(found, pair.sourceColumns),
    after: named(expected, pair.sourceColumns),
    found: named(found, pair.targetColumns),
    status: error ? 'open' : 'forced',
  };
}
