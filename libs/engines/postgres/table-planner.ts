import sql from 'sql-template-tag';
import { type Blueprint, formatTableName, type TableName } from '../../model/table.ts';
import { planPortableTable } from '../common/portable-table.ts';
import type { TablePlan } from '../target.ts';
import type { IndexDefinition, PgBlueprint, StoreDefinition } from './blueprint.ts';
import { hasRelation, hasSchema } from './catalog.ts';
import type { PgSession } from './client.ts';
import type { Dependency } from './dependencies.ts';
import { dialect, qualified, quote } from './dialect.ts';

export const MAX_NAME_BYTES = 63;

/** Writes the DDL for new target tables, remembering what the plans so far will have created. */
export class TablePlanner {
  private readonly planned = new Set<string>();

  constructor(private readonly session: PgSession) {}

  async plan(blueprint: Blueprint, name: TableName): Promise<TablePlan> {
    if (blueprint.engine === dialect.engine) return this.planTwin(blueprint.native as PgBlueprint, name);
    const portable = planPortableTable(dialect, blueprint, name);
    const plan: TablePlan = { ...portable, create: [] };
    await this.addSchema(plan, name.schema);
    plan.create.push(...portable.create);
    return plan;
  }

  private async planTwin({ dependencies, columns, stores }: PgBlueprint, name: TableName): Promise<TablePlan> {
    const plan: TablePlan = { create: [], indexes: [], notices: [] };
    for (const dependency of dependencies) await this.addDependency(plan, dependency);
    await this.addSchema(plan, name.schema);
    const root = stores[0]!;
    const names = new Map([[root.id, name]]);
    this.planned.add(qualified(name));
    for (const store of stores) {
      const own =
        names.get(store.id) ??
        (await this.freeName(name.schema, name.name === root.name ? store.name : `${name.name}_${store.name}`));
      names.set(store.id, own);
      const body = store.parentId
        ? `PARTITION OF ${qualified(names.get(store.parentId)!)} ${store.bounds}`
        : `(\n  ${columns.join(',\n  ')}\n)`;
      plan.create.push(
        `CREATE TABLE ${qualified(own)} ${body}${store.partitionKey ? ` PARTITION BY ${store.partitionKey}` : ''}`,
      );
      await this.addCatchAll(plan, store, own, stores);
      for (const index of store.indexes) plan.indexes.push(await this.createIndex(index, own, own.name === store.name));
    }
    return plan;
  }

  /** Takes the rows of partitions that the source gains later. */
  private async addCatchAll(plan: TablePlan, store: StoreDefinition, own: TableName, stores: StoreDefinition[]) {
    if (!store.partitionKey || store.partitionKey.startsWith('HASH')) return;
    if (stores.some(({ parentId, bounds }) => parentId === store.id && bounds === 'DEFAULT')) return;
    const name = await this.freeName(own.schema, `${own.name}_default`);
    plan.create.push(`CREATE TABLE ${qualified(name)} PARTITION OF ${qualified(own)} DEFAULT`);
    plan.notices.push(`${formatTableName(name)} will take the rows of partitions that the source gains later.`);
  }

  /** An index keeps its name where it can, and otherwise the server picks one. */
  private async createIndex({ name, kind, definition }: IndexDefinition, table: TableName, sameTable: boolean) {
    const named = sameTable && (await this.claim({ schema: table.schema, name }));
    if (kind === 'constraint')
      return `ALTER TABLE ${qualified(table)} ADD ${named ? `CONSTRAINT ${quote(name)} ` : ''}${definition}`;
    return `CREATE ${kind === 'unique' ? 'UNIQUE ' : ''}INDEX ${named ? `${quote(name)} ` : ''}ON ${qualified(table)} ${definition}`;
  }

  async addDependency(plan: TablePlan, { kind, name, schema, create }: Dependency): Promise<void> {
    if (this.planned.has(`${kind} ${name}`)) return;
    this.planned.add(`${kind} ${name}`);
    if (await this.exists(kind, name)) return;
    if (create === null) {
      plan.notices.push(`The ${kind} ${name} cannot be copied: create it at the target first.`);
      return;
    }
    await this.addSchema(plan, schema);
    if (kind === 'function') plan.create.push('SET check_function_bodies = off');
    plan.create.push(create);
  }

  private async exists(kind: Dependency['kind'], name: string): Promise<boolean> {
    // Compared as text, because the look-up functions fail when a schema or argument type is missing too.
    const query = {
      type: sql`SELECT FROM pg_type WHERE format_type(oid, NULL) = ${name}`,
      function: sql`SELECT FROM pg_proc WHERE pronamespace <> 'pg_catalog'::regnamespace AND oid::regprocedure::text = ${name}`,
      collation: sql`SELECT FROM pg_collation WHERE oid::regcollation::text = ${name}`,
      extension: sql`SELECT FROM pg_extension WHERE extname = ${name}`,
    }[kind];
    return (await this.session.execute(query)) > 0;
  }

  async addSchema(plan: TablePlan, schema: string): Promise<void> {
    if (this.planned.has(`schema ${schema}`)) return;
    this.planned.add(`schema ${schema}`);
    if (!(await hasSchema(this.session, schema))) plan.create.push(dialect.createSchema(schema));
  }

  private async freeName(schema: string, wanted: string): Promise<TableName> {
    for (let attempt = 1; ; attempt++) {
      const suffix = attempt === 1 ? '' : `_${attempt}`;
      const letters = [...wanted];
      while (Buffer.byteLength(letters.join('') + suffix) > MAX_NAME_BYTES) letters.pop();
      const name = { schema, name: letters.join('') + suffix };
      if (await this.claim(name)) return name;
    }
  }

  private async claim(name: TableName): Promise<boolean> {
    if (this.planned.has(qualified(name))) return false;
    this.planned.add(qualified(name));
    return !(await hasRelation(this.session, name));
  }
}
