import type { Counter, CounterUse, NewCounter, Place } from '../engines/cutover.ts';
import { formatTableName, type TableName } from '../model/table.ts';
import { labelOf, type Pair, placeOf, type Sides } from './pairs.ts';

/** One counter that the target has, or is to have. */
export interface Goal {
  label: string;
  current?: Counter;
  /** The source's counters that it takes over from. */
  sources: Counter[];
  /** The columns that hold its values. */
  places: Place[];
  create?(counter: NewCounter): Promise<string[] | undefined>;
}

/** The target's name for each of the source's sequences, by the source's name. */
export type SequenceNames = Map<string, TableName>;

/** Matches the source's counters with the target's. */
export class Goals {
  readonly all = new Map<string, Goal>();
  readonly names: SequenceNames = new Map();
  readonly newSchemas = new Set<string>();
  private readonly listed = new Map<string, Counter[]>();

  constructor(private readonly sides: Sides) {}

  addExisting(pair: Pair): void {
    for (const { column, counter: current, isDirect } of pair.atTarget.counters) {
      const place = placeOf(pair, column)!;
      const label = current.kind === 'identity' ? counterLabel(place) : sequenceLabel(current.name);
      const goal = this.goal({ label, current });
      if (isDirect) goal.places.push(place);
      const uses = pair.atSource.counters.filter((use) => placeOf(pair, use.column)?.column === place.column);
      const twin =
        uses.find(({ counter }) => this.sides.nameFor(counter.name.name, pair) === current.name.name) ?? uses[0];
      if (!twin) continue;
      goal.sources.push(twin.counter);
      if (current.kind === 'sequence' || !this.sides.alike)
        this.names.set(formatTableName(twin.counter.name), current.name);
      if (this.sides.alike && current.isPlain && twin.counter.kind === 'identity' && !twin.counter.isPlain)
        goal.create = (counter) => this.sides.target.cutover.addCounter(place, counter, true);
    }
  }

  async addMissing(pair: Pair): Promise<void> {
    const { alike, target } = this.sides;
    for (const use of pair.atSource.counters) {
      const place = placeOf(pair, use.column);
      if (!place || pair.atTarget.counters.some(({ column }) => column === place.column.name)) continue;
      if (pair.atTarget.defaults.some(({ column }) => column === place.column.name)) continue;
      if (alike && use.counter.kind === 'sequence') {
        const name = this.sequenceName(use, pair);
        const owner = use.counter.isOwned && name.schema === pair.target.schema ? place : undefined;
        const goal = await this.addSequence(use.counter, name, owner);
        if (use.isDirect) goal.places.push(place);
      } else if (use.isDirect) {
        const create = (counter: NewCounter) => target.cutover.addCounter(place, counter, false);
        const goal = this.goal({ label: counterLabel(place), create });
        goal.sources.push(use.counter);
        goal.places.push(place);
        this.names.set(formatTableName(use.counter.name), place.table);
      }
    }
  }

  async addSequence(source: Counter, name: TableName, owner?: Place): Promise<Goal> {
    const { db, cutover } = this.sides.target;
    const sequences = cutover.sequences!;
    if (!this.listed.has(name.schema)) this.listed.set(name.schema, await sequences.list(name.schema));
    const current = this.listed.get(name.schema)!.find((counter) => counter.name.name === name.name);
    const create = async (counter: NewCounter) => sequences.create(name, counter, owner);
    const goal = this.goal({ label: sequenceLabel(name), current, create: current ? undefined : create });
    goal.sources.push(source);
    this.names.set(formatTableName(source.name), name);
    if (!(await db.hasSchema(name.schema))) this.newSchemas.add(name.schema);
    return goal;
  }

  private sequenceName({ counter }: CounterUse, pair: Pair): TableName {
    const { schema, name } = counter.name;
    return (
      this.names.get(formatTableName(counter.name)) ?? {
        schema: schema === pair.source.schema ? pair.target.schema : (this.sides.schemas.get(schema) ?? schema),
        name: counter.isOwned ? this.sides.nameFor(name, pair) : name,
      }
    );
  }

  private goal(fresh: Omit<Goal, 'sources' | 'places'>): Goal {
    if (!this.all.has(fresh.label)) this.all.set(fresh.label, { ...fresh, sources: [], places: [] });
    return this.all.get(fresh.label)!;
  }
}

const counterLabel = ({ table, column }: Place) => `the counter of ${labelOf(table, column.name)}`;
const sequenceLabel = (name: TableName) => `the sequence ${formatTableName(name)}`;
