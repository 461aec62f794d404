import type { Control } from '../../libs/control/control.ts';
import { changeDefinitions } from '../../libs/control/installations.ts';
import { markOutOfSync, type SourceSubscription, SUBS } from '../../libs/control/send-queues.ts';
import { storeTableVersion, type TableVersion } from '../../libs/control/table-versions.ts';
import type { Database } from '../../libs/engines/engine.ts';
import type { LogReaderId } from '../../libs/engines/source.ts';
import type { Followed, TableDefinition } from '../../libs/model/definition.ts';
import { formatPosition, type Position } from '../../libs/model/position.ts';
import {
  type Evolution,
  type SchemaChange,
  type SchemaStep,
  schemaChange,
  TABLE_DROPPED,
} from '../../libs/model/schema-change.ts';
import { type Blueprint, formatTableName, type TableName } from '../../libs/model/table.ts';
import { changeAgainst, mayExpose, secrecyOf } from '../../libs/reshape/renames.ts';
import { isMasked, isSelected } from '../../libs/reshape/selection.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import { halt } from '../../libs/schema/evolve.ts';
import { readDefinitions } from '../../libs/schema/followed.ts';
import type { Transaction } from '../../libs/wire/records.ts';

/** What the catalog said of a table, at a moment between two positions. */
export interface Sighting {
  tableId: string;
  table: TableDefinition | undefined;
  from: Position;
  until: Position;
}

interface Recording {
  queue: string;
  subscription: SourceSubscription;
  /** The lane's. One that has closed must store nothing. */
  signal: AbortSignal;
  before: Followed;
  today: TableDefinition | undefined;
}

/** All that following a table needs of the source: its catalog, and the control tables. */
export class SourceCatalog {
  constructor(
    readonly control: Control<Database>,
    readonly reader: LogReaderId,
    private readonly log: Logger,
    /** Asks for a marker to be committed soon. */
    readonly wantMarker: () => void,
  ) {}

  async look(tables: Followed[], after?: Transaction): Promise<Sighting[]> {
    const db = this.control.session;
    const from = await db.source.currentPosition();
    const found = await readDefinitions(db, tables, after);
    const until = await db.source.currentPosition();
    return tables.map(({ tableId }, i) => ({ tableId, table: found[i], from, until }));
  }

  change(
    { name, dropColumns, reshaping }: SourceSubscription,
    steps: SchemaStep[],
    blueprint?: Blueprint,
  ): SchemaChange {
    const chosen = steps.flatMap((step): SchemaStep[] => {
      // The target may have a column of its own with the name of one that is left out.
      if (step.kind === 'rename-columns')
        return [{ ...step, renames: step.renames.filter(([from]) => isSelected(reshaping, from)) }];
      if ((step.kind === 'drop-column' || step.kind === 'allow-null') && !isSelected(reshaping, step.name)) return [];
      if (step.kind === 'drop-column') return [{ ...step, destroy: dropColumns }];
      if (!('column' in step)) return [step];
      // A masked column's type at the target is the mask's.
      return isSelected(reshaping, step.column.name) && !isMasked(reshaping, step.column.name) ? [step] : [];
    });
    return schemaChange(name, this.control.session.dialect, chosen, blueprint);
  }

  async blueprint(name: TableName): Promise<Blueprint | undefined> {
    const db = this.control.session;
    const [table] = await db.describe([name]);
    return table && db.source.blueprint(table);
  }

  /** Stores the next version of a table, together with whatever it means for the subscription. */
  async record(recording: Recording, place: Pick<TableVersion, 'ordinal' | 'position'>, evolution: Evolution) {
    const { queue, subscription, signal, before, today } = recording;
    const { followed, steps } = evolution;
    const misfit = changeAgainst(subscription.reshaping, evolution);
    if (misfit) halt(evolution, misfit);
    if (mayExpose(before, evolution)) followed.withheldUnder = secrecyOf(subscription.reshaping);
    if (followed.gone && subscription.dropTables) steps.push({ kind: 'drop-table' });
    else if (followed.gone) evolution.lost = TABLE_DROPPED;
    const lost = evolution.lost ?? (today && (await this.filledPartition(today, steps, place.position)));
    const needsTypes = steps.some(({ kind }) => kind === 'add-column' || kind === 'widen-column');
    const blueprint = today && needsTypes ? await this.blueprint(today) : undefined;
    const change = steps.length > 0 ? this.change(subscription, steps, blueprint) : undefined;
    const version: TableVersion = { ...place, followed, change };
    const store = async (control: Control) => {
      signal.throwIfAborted();
      const { schema, name, partitions, stores } = followed.table;
      const stored = { source_owner: schema, source_name: name, source_id: followed.tableId };
      // Those that have left stay listed until a refresh, so that they are not taken for new tables.
      const ids = new Set([...subscription.partitionIds, ...partitions.flatMap(({ id }) => (stores[id] ? [id] : []))]);
      const row = { sendq: queue, subname: subscription.name, start_lsn: formatPosition(subscription.start) };
      if ((await control.update(SUBS, { ...stored, partition_ids: JSON.stringify([...ids]) }, row)) !== 1)
        throw new Error(`${subscription.name} was refreshed or removed.`);
      await storeTableVersion(control, queue, subscription.name, version);
      if (lost) await markOutOfSync(control, queue, subscription.name, lost, place.position);
    };
    await (change || lost ? changeDefinitions(this.control, this.reader, store) : this.control.transaction(store));
    if (lost) this.log.error(`${subscription.name} is out of sync: ${lost}.`);
    else if (change) this.log.info(`${subscription.name} was altered: ${steps.map(({ kind }) => kind).join(', ')}.`);
    return version;
  }

  /** A mark that an operator has cleared since that position is not set again. */
  async lose(queue: string, { name }: SourceSubscription, reason: string, position: Position): Promise<void> {
    await changeDefinitions(this.control, this.reader, (inside) =>
      markOutOfSync(inside, queue, name, reason, position),
    );
    this.log.error(`${name} is out of sync: ${reason}.`);
  }

  private async filledPartition(today: TableDefinition, steps: SchemaStep[], since: Position) {
    const { source } = this.control.session;
    for (const step of steps) {
      if (step.kind === 'add-partition' && (await source.arrivedFilled?.(this.reader, today, step.partition, since)))
        return `${formatTableName(step.partition)} was attached with rows in it, which logs no inserts`;
    }
    return undefined;
  }
}
