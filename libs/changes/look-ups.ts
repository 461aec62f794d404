import type { RowWriter } from '../engines/target.ts';
import type { LookUp, Value } from '../expressions/expression.ts';
import type { RowValues } from '../model/change.ts';
import { findByName } from '../model/names.ts';
import type { Mapper } from '../reshape/mapper.ts';
import { RowStore } from './row-store.ts';

interface Asked {
  store: RowStore;
  rows: Map<string, RowValues | undefined>;
  missing: Map<string, RowValues>;
}

/** Answers expressions' look-ups from the target as it is now, with one query for many rows. */
export class LookUps {
  private readonly asked = new Map<string, Asked>();
  private readonly requests = new Map<LookUp, { asked: Asked; column: string }>();
  private misses = 0;

  constructor(private readonly writer: RowWriter) {}

  /** Maps each item, and does so again once the rows that it asked for are fetched. `map` must not throw for bad data. */
  async map<Item, Result>(
    items: Item[],
    mapperOf: (item: Item) => Mapper,
    map: (item: Item) => Result,
  ): Promise<Result[]> {
    const results = new Array<Result>(items.length);
    for (let pending = [...items.keys()]; pending.length > 0; await this.fetch()) {
      pending = pending.filter((i) => {
        const mapper = mapperOf(items[i]!);
        const before = this.misses;
        mapper.row.lookUp = (request, key) => this.answer(mapper, request, key);
        results[i] = map(items[i]!);
        return this.misses > before;
      });
    }
    return results;
  }

  private answer(mapper: Mapper, request: LookUp, key: Value[]): Value | undefined {
    if (key.includes(null)) return undefined;
    const { asked, column } = this.requests.get(request) ?? this.learn(mapper, request);
    const id = key.join('\0\0');
    if (asked.rows.has(id)) return asked.rows.get(id)?.[column];
    asked.missing.set(id, Object.fromEntries(asked.store.key.map((name, i) => [name, key[i]!])));
    this.misses++;
    return undefined;
  }

  private learn({ mapping }: Mapper, request: LookUp) {
    const table = mapping.lookUps.get(request)!;
    const id = JSON.stringify([table.schema, table.name, request.keyColumns]);
    const asked = this.asked.get(id) ?? {
      store: new RowStore(this.writer, table, request.keyColumns),
      rows: new Map(),
      missing: new Map(),
    };
    const known = { asked, column: findByName(table.columns, request.column)!.name };
    this.asked.set(id, asked);
    this.requests.set(request, known);
    return known;
  }

  private async fetch(): Promise<void> {
    for (const { store, rows, missing } of this.asked.values()) {
      const found = await store.fetch([...missing.values()]);
      for (const [i, id] of [...missing.keys()].entries()) rows.set(id, found[i]);
      missing.clear();
    }
  }
}
