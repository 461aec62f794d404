import sql from 'sql-template-tag';
import { type Cascade, carriedOn, cascadesBelow } from '../../../model/cascade.ts';
import { DELETE, type Operation, UPDATE } from '../../../model/change.ts';
import { findByName } from '../../../model/names.ts';
import type { Position } from '../../../model/position.ts';
import { formatTableName } from '../../../model/table.ts';
import { ImageReader, NEW_IMAGE, NULL, OLD_IMAGE, textAt } from '../../../wire/row-images.ts';
import { ImageWriter } from '../../common/image-writer.ts';
import { hasState } from '../../engine.ts';
import type { LogHandler, Relation } from '../../source.ts';
import type { MyDatabase } from '../database.ts';
import { readForeignKeys, showTable } from '../fittings.ts';
import type { Token } from './statement.ts';

/** Turns one row change of a parent into what its foreign keys did. */
export type Cascader = (operation: Operation, images: Buffer, end: number, handler: LogHandler) => void;

const acting = (action: string) => (action === 'CASCADE' || action === 'SET NULL' ? action : undefined);
const reader = new ImageReader();
const out = new ImageWriter();

/** The foreign keys that change captured tables, directly or through others. The log holds none of those changes. */
export class Cascades {
  /** The captured tables that these were read for. Undefined once DDL may have changed them. */
  private readFor?: ReadonlySet<string>;
  /** Where the log stood when they were first read. */
  private knownSince?: Position;
  private rules: Cascade[] = [];
  private parents = new Set<string>();
  private cascaders = new WeakMap<Relation, Cascader>();

  constructor(private readonly db: MyDatabase) {}

  isCurrent(captured: ReadonlySet<string>): boolean {
    return this.readFor === captured;
  }

  /** Takes note of a statement. Returns whether it may drop a key that acted before anything was known of it. */
  follow(tokens: Token[], position: Position): boolean {
    const words = tokens.map(({ word }) => word).join(' ');
    if (/\b(REFERENCES|FOREIGN|CONSTRAINT|RENAME|CHANGE|^DROP)\b/.test(words)) this.readFor = undefined;
    return words.includes('DROP FOREIGN KEY') && this.knownSince !== undefined && position <= this.knownSince;
  }

  isParent(id: string): boolean {
    return this.parents.has(id);
  }

  /** The table, and those that a change to it can change. */
  reachedFrom(id: string): string[] {
    return [id, ...cascadesBelow(id, this.rules).map(({ child }) => child)];
  }

  async read(captured: ReadonlySet<string>): Promise<void> {
    const { db } = this;
    const children = await db.query<{ schema: string; name: string }>(sql`
      SELECT DISTINCT table_schema AS 'schema', table_name AS name FROM information_schema.key_column_usage
      WHERE referenced_table_name IS NOT NULL`);
    const byId = new Map(children.map((name) => [formatTableName(name), name]));
    const rules: Cascade[] = [];
    const ids = new Set(captured);
    for (const child of ids) {
      const name = byId.get(child);
      // It may have been dropped since it was listed.
      const keys =
        name &&
        (await showTable(db, name).then(
          ({ lines }) => readForeignKeys(db, name, lines),
          (error) => (hasState(error, '42P01') ? [] : Promise.reject(error)),
        ));
      for (const key of keys ?? []) {
        const rule = {
          parent: formatTableName(key.parent),
          references: key.parentColumns,
          child,
          columns: key.columns,
          onDelete: acting(key.onDelete),
          onUpdate: acting(key.onUpdate),
        } as const;
        if (!rule.onDelete && !rule.onUpdate) continue;
        rules.push(rule);
        ids.add(rule.parent);
      }
    }
    this.rules = rules;
    this.parents = new Set(rules.map(({ parent }) => parent));
    this.cascaders = new WeakMap();
    this.readFor = captured;
    this.knownSince ??= await db.source.currentPosition();
  }

  of(parent: Relation): Cascader | undefined {
    if (!this.parents.has(parent.ids[0]!)) return undefined;
    if (!this.cascaders.has(parent)) this.cascaders.set(parent, cascaderOf(parent, this.rules));
    return this.cascaders.get(parent);
  }
}

function cascaderOf(parent: Relation, rules: Cascade[]): Cascader {
  const links = rules
    .filter((rule) => rule.parent === parent.ids[0])
    .map((rule) => {
      const referenced = rule.references.map((name) => findByName(parent.columns, name)!);
      const columns = referenced.map((column, i) => ({ ...column, name: rule.columns[i]! }));
      const relation: Relation = { ids: [rule.child], columns, cascades: cascadesBelow(rule.child, rules) };
      return { rule, relation, indexes: referenced.map((column) => parent.columns.indexOf(column)) };
    });
  return (operation, images, end, handler) => {
    if (operation !== UPDATE && operation !== DELETE) return;
    reader.read(images, 0, end, parent);
    for (const { rule, relation, indexes } of links) {
      if (indexes.includes(-1)) {
        handler.unlogged(
          [rule.child],
          'a foreign key may have changed its rows, and its parent has been altered since',
        );
        continue;
      }
      const read = (cells: Int32Array) =>
        indexes.map((index) => (cells[index] === NULL ? null : textAt(images, cells[index]!)));
      const move = carriedOn(rule, {
        from: read(reader.before),
        to: operation === UPDATE ? read(reader.after) : undefined,
      });
      if (!move) continue;
      out.drop();
      out.image(OLD_IMAGE, move.from);
      if (move.to) out.image(NEW_IMAGE, move.to);
      handler.change(move.to ? UPDATE : DELETE, relation, out.bytes, 0, out.length);
    }
  };
}
