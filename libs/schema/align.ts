import { runDefinitions } from '../engines/definitions.ts';
import { type Database, isRefusal } from '../engines/engine.ts';
import { losesSilently } from '../model/conversion.ts';
import type { DefinedColumn, TableDefinition } from '../model/definition.ts';
import { findByName, sameSet } from '../model/names.ts';
import type { SourceNaming } from '../model/schema-change.ts';
import type { Blueprint, Column, Table } from '../model/table.ts';
import { sharedKey } from './compatibility.ts';
import { TableEditor } from './table-editor.ts';
import { holds } from './widening.ts';

/** A source table as it is now. */
export interface Twin {
  definition: TableDefinition;
  blueprint: Blueprint;
  naming: SourceNaming;
  /** The names of the source's tables that are nobody's partitions. */
  others: string[];
  /** The two are known to have come apart, so a type or key that differs is not the target's own choice. */
  exact: boolean;
}

interface Adjustment {
  statements(editor: TableEditor): string[] | Promise<string[]>;
  /** The load may do without it. */
  optional?: boolean;
}

/** The statements that `alignTable` would start from, to be shown. */
export async function planAlignment(db: Database, table: Table, twin: Twin, key: string[]): Promise<string[]> {
  const editor = new TableEditor(db, table, twin.naming);
  const statements: string[] = [];
  for (const adjustment of adjustments(db, table, twin, key)) statements.push(...(await adjustment.statements(editor)));
  return [...new Set(statements)];
}

/**
 * Makes a table that is about to be loaded again take the source's rows, however the two have come apart. It is altered
 * and never dropped, so that grants, views and columns of the target's own stay.
 */
export async function alignTable(db: Database, table: Table, twin: Twin, key: string[]): Promise<void> {
  let editor = new TableEditor(db, table, twin.naming);
  if ((await planAlignment(db, table, twin, key)).length === 0) return;
  await runDefinitions(db, (await editor.native?.dependencies(db, twin.blueprint)) ?? []);
  for (const adjustment of adjustments(db, table, twin, key)) {
    const statements = await adjustment.statements(editor);
    if (statements.length === 0) continue;
    await runDefinitions(db, statements).catch((error) => {
      if (!adjustment.optional || !isRefusal(error)) throw error;
    });
    editor = new TableEditor(db, (await db.describe([table]))[0]!, twin.naming);
  }
}

function adjustments(db: Database, table: Table, twin: Twin, key: string[]): Adjustment[] {
  const { definition, blueprint, others, exact } = twin;
  const { columns, partitions } = definition;
  const name = db.dialect.table(table);
  const empty = `DELETE FROM ${name}`;
  const always = (statements: Adjustment['statements']): Adjustment => ({ statements });
  const lacksKey = (own: Table) => key.length > 0 && !sharedKey(blueprint.table, own);
  const isSourceColumn = (column: string) => findByName(columns, column) !== undefined;
  // A key that the source does not have would refuse its rows. One on the target's own columns is its own affair.
  const staleKeys = table.uniqueKeys.filter(
    (unique) =>
      unique.columns.length > 0 &&
      (lacksKey(table) || (exact && unique.columns.every(isSourceColumn))) &&
      !blueprint.table.uniqueKeys.some((own) =>
        sameSet(
          own.columns,
          unique.columns.map((column) => findByName(columns, column)?.name ?? column),
        ),
      ),
  );
  return [
    always((editor) => editor.native?.releasePartitions(db, editor.table, others) ?? []),
    ...staleKeys.map((unique) => always((editor) => editor.dropConstraint('', unique.columns))),
    ...table.columns
      .filter((column) => !isSourceColumn(column.name) && !column.hasDefault)
      .map((column) => always((editor) => editor.allowNull(column.name))),
    ...[...columns]
      .sort((a, b) => Number(a.generated) - Number(b.generated))
      .flatMap((column) => [
        always((editor) => {
          const own = editor.find(column.name);
          const isStale = own && editor.native && (column.generated ? exact || !own.generated : exact && own.generated);
          return isStale ? editor.drop(column.name, true) : [];
        }),
        always((editor) => (editor.find(column.name) ? [] : editor.add({ ...column, oldRows: undefined }))),
        always((editor) => {
          const own = editor.find(column.name);
          if (!own || own.generated || takes(own, column, editor.typeFor(column), exact)) return [];
          return [empty, ...editor.own.replaceType(editor.table, own, editor.typeFor(column))];
        }),
        always(async (editor) => (column.labels && (await editor.native?.labels(db, editor.table, column, []))) || []),
        { statements: (editor: TableEditor) => (column.nullable ? editor.allowNull(column.name) : []), optional: true },
      ]),
    always((editor) => {
      if (!lacksKey(editor.table)) return [];
      const keyed = columns.filter((column) => key.includes(column.name));
      const retypes = keyed.flatMap((column) => {
        // Some engines need a key's columns to be NOT NULL already, or of a shorter type.
        const own = editor.find(column.name);
        return own && !editor.native
          ? db.dialect.retypeColumn(table, own.name, editor.typeFor(column, key.length), false)
          : [];
      });
      return [
        empty,
        ...retypes,
        `ALTER TABLE ${name} ADD PRIMARY KEY (${key.map((one) => editor.quoted(one)).join(', ')})`,
      ];
    }),
    ...partitions.map((partition) => ({
      statements: (editor: TableEditor) => editor.native?.addPartition(db, editor.table, partition) ?? [],
      optional: true,
    })),
  ];
}

function takes(own: Column, column: DefinedColumn, type: string, exact: boolean): boolean {
  if (own.type === type || own.type === column.type) return true;
  const isTooSmall = own.kind === column.kind && !/^(enum|json|other)$/.test(own.kind) && !holds(own, column);
  return !exact && !isTooSmall && !losesSilently(column, own);
}
