import type { Control } from '../control/control.ts';
import { readSubscriptions, type StoredSubscription, TARGETS } from '../control/targets.ts';
import { runDefinitions } from '../engines/definitions.ts';
import { type Database, isRefusal } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { findByName, foldName, freeName, sameSet } from '../model/names.ts';
import { sharesTable } from '../model/reshaping.ts';
import type { SchemaChange, SchemaStep } from '../model/schema-change.ts';
import { formatTableName, sameName, type TableName } from '../model/table.ts';
import type { Toolbox } from '../reshape/toolbox.ts';
import { stepsAtTarget } from './mapped-steps.ts';
import { CannotFollow, TableEditor } from './table-editor.ts';
import { targetNameOf } from './target-name.ts';

export interface TargetSide {
  writer: RowWriter;
  /** On the writer. */
  control: Control;
  queue: string;
  toolbox(): Promise<Toolbox>;
  /** A second connection, for what must be committed before the writer can use it. */
  aside<T>(work: (db: Database) => Promise<T>): Promise<T>;
}

type Step<Kind> = Extract<SchemaStep, { kind: Kind }>;

const DISPLACED = '_displaced';

/** Carries out one change's steps on a subscription's table, and keeps its row in step with them. */
export class TargetAlteration {
  private readonly row: { recvq: string; subname: string };
  private table: TableName;
  private key: string[];

  constructor(
    private readonly side: TargetSide,
    private readonly subscription: StoredSubscription,
    private readonly change: SchemaChange,
  ) {
    this.row = { recvq: side.queue, subname: subscription.name };
    this.table = subscription.target;
    this.key = subscription.key;
  }

  async run(): Promise<void> {
    const { steps, blueprint, source } = this.change;
    const { dialect, alterations } = this.side.writer;
    const native = source.engine === dialect.engine ? alterations.native : undefined;
    if (native && blueprint && steps.length > 0) {
      await this.side.aside(async (db) => {
        const statements = await native.dependencies(db, blueprint);
        // The target may have types of its own for the other columns. If a new one lacks its type, that is refused.
        for (const statement of statements) await runDefinitions(db, [statement]).catch(unlessRefused);
      });
    }
    for (const step of steps) for (const own of stepsAtTarget(step, this.subscription.reshaping)) await this.take(own);
  }

  private async take(step: SchemaStep): Promise<void> {
    const { writer, control } = this.side;
    if (step.kind === 'halt' || step.kind === 'create-table' || step.kind === 'fill' || step.kind === 'filled') return;
    const [table] = await writer.describe([this.table]);
    const { reshaping } = this.subscription;
    if (step.kind === 'drop-table')
      return this.execute(table && !sharesTable(reshaping) ? [`DROP TABLE ${writer.dialect.table(table)}`] : []);
    if (step.kind === 'rename-table') return this.renameTable(step, table !== undefined);
    if (!table) throw new CannotFollow(`the target table ${formatTableName(this.table)} does not exist`);
    const editor = new TableEditor(writer, table, this.change.source);
    switch (step.kind) {
      case 'add-column':
        // The other way round, this is the echo of a column that the target had first.
        if (reshaping.twoWay && editor.find(step.column.name)) return;
        return this.execute(await editor.add(step.column));
      case 'widen-column':
        return this.execute(editor.widen(step.from, step.column));
      case 'allow-null':
        return this.tryTo(editor.allowNull(step.name));
      case 'drop-column':
        return this.execute(editor.drop(step.name, step.destroy));
      case 'rename-columns':
        await this.execute(editor.rename(step.renames));
        this.key = this.key.map((name) => step.renames.find(([from]) => from === name)?.[1] ?? name);
        return void (await control.update(TARGETS, { key_columns: JSON.stringify(this.key) }, this.row));
      case 'labels': {
        const statements = await editor.native?.labels(writer, table, step.column, step.renames);
        if (!statements) return this.execute(editor.relabel(step.column, step.renames));
        return statements.length > 0 ? this.side.aside((db) => runDefinitions(db, statements)) : undefined;
      }
      case 'drop-constraint':
        // Rows are found by the key, until a refresh gives the table another.
        if (step.unique && sameSet(step.unique, this.key)) return;
        return this.tryTo(await editor.dropConstraint(step.name, step.unique));
      case 'add-partition':
        return this.tryTo((await editor.native?.addPartition(writer, table, step.partition)) ?? []);
    }
  }

  private execute(statements: string[]): Promise<void> {
    return runDefinitions(this.side.writer, statements);
  }

  /** For what the rows may do without. If one cannot, it is refused with an error of its own. */
  private tryTo(statements: string[], afterwards?: () => Promise<unknown>): Promise<void> {
    return undoing(this.side.writer, async () => {
      await this.execute(statements);
      await afterwards?.();
    }).catch(unlessRefused);
  }

  /** A table follows the source's name only if it had it. One that `target:` named otherwise keeps its own. */
  private async renameTable({ from, to }: Step<'rename-table'>, exists: boolean): Promise<void> {
    const { writer, control, queue } = this.side;
    const { dialect } = writer;
    const old = this.table;
    await control.update(TARGETS, { source_owner: to.schema, source_name: to.name }, this.row);
    if (sharesTable(this.subscription.reshaping)) return;
    const [was, is] = [from, to].map((name) =>
      targetNameOf(name, undefined, { from: this.change.source, to: dialect }, []),
    );
    if (!findByName([was!], old.name.replace(new RegExp(`${DISPLACED}(_\\d+)?$`, 'i'), '')) && old.name !== was!.name)
      return;
    const { moveTable } = writer.alterations;
    const name = { schema: moveTable && old.schema === was!.schema ? is!.schema : old.schema, name: is!.name };
    if (sameName(name, old)) return;
    const record = (table: TableName, row: { recvq: string; subname: string }) =>
      control.update(TARGETS, { target_owner: table.schema, target_name: table.name }, row);

    // Where two tables swap names, the change of one comes before the other's.
    const all = await readSubscriptions(control, queue);
    const holder = all.find(({ target }) => sameName(target, name));
    if (holder) {
      const wanted = `${name.name}${foldName(DISPLACED, 'lower', dialect.nameCase)}`;
      const aside = freeName(wanted, (one) => all.some(({ target }) => target.name === one));
      await this.tryTo([dialect.renameTable(name, aside)], () =>
        record({ ...name, name: aside }, { recvq: queue, subname: holder.name }),
      );
    }
    const statements = name.name === old.name ? [] : [dialect.renameTable(old, name.name)];
    if (name.schema !== old.schema) {
      await this.side.aside(async (db) => {
        if (!(await db.hasSchema(name.schema))) await runDefinitions(db, [dialect.createSchema(name.schema)]);
      });
      statements.push(moveTable!({ ...old, name: name.name }, name.schema));
    }
    // Someone may have renamed it at the target first.
    await this.tryTo(exists ? statements : [], async () => {
      await record(name, this.row);
      this.table = name;
    });
  }
}

function unlessRefused(error: unknown): void {
  if (!isRefusal(error)) throw error;
}

/** Undoes the work if it fails, where DDL can be undone. */
export function undoing(writer: RowWriter, work: () => Promise<void>): Promise<void> {
  return writer.dialect.transactionalDdl ? writer.attempt(work) : work();
}
