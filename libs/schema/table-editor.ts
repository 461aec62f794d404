import { raw } from 'sql-template-tag';
import { type Alterations, type AlteringSession, alterationsOf } from '../engines/alterations.ts';
import type { DefinedColumn } from '../model/definition.ts';
import { QrelayError } from '../model/errors.ts';
import { findByName, foldName, freeName } from '../model/names.ts';
import type { Renames, SourceNaming } from '../model/schema-change.ts';
import { type Column, formatTableName, type Table } from '../model/table.ts';
import { holds } from './widening.ts';

/** The target cannot be brought into line without loading it again. */
export class CannotFollow extends QrelayError {}

/** Writes the statements for one change to a target table, given in the source's names. None, if it is made already. */
export class TableEditor {
  readonly own: Alterations;
  /** Set if the source is of the same engine. */
  readonly native: Alterations['native'];
  private readonly alter: string;

  constructor(
    private readonly session: AlteringSession,
    readonly table: Table,
    private readonly source: SourceNaming,
  ) {
    this.own = alterationsOf(session);
    this.native = this.isAlike ? this.own.native : undefined;
    this.alter = `ALTER TABLE ${session.dialect.table(table)}`;
  }

  private get isAlike(): boolean {
    return this.source.engine === this.session.dialect.engine;
  }

  find(name: string): Column | undefined {
    return findByName(this.table.columns, name);
  }

  quoted(name: string): string {
    return this.session.dialect.quote(this.find(name)?.name ?? this.folded(name));
  }

  private folded(name: string): string {
    return foldName(name, this.source.nameCase, this.session.dialect.nameCase);
  }

  typeFor(column: DefinedColumn, keyWidth = this.keyWidthOf(column.name)): string {
    if (this.isAlike) return `${column.type}${column.clause ?? ''}`;
    return this.session.dialect.typeFor(column, keyWidth);
  }

  private keyWidthOf(name: string): number {
    const own = this.find(name)?.name;
    return Math.max(
      0,
      ...this.table.uniqueKeys.map(({ columns }) => (own && columns.includes(own) ? columns.length : 0)),
    );
  }

  /** It may be NULL, whatever the source says today: the rows that follow may be older than that rule. */
  async add(column: DefinedColumn): Promise<string[]> {
    if (this.find(column.name)) return this.adopt(column);
    if (column.generated && !this.native) return [];
    const name = this.quoted(column.name);
    const add = `${this.alter} ADD ${name} ${this.native?.column(column) ?? this.typeFor(column)}`;
    const constant = this.constantOf(column);
    if (constant === undefined) return [add];
    return [`${add} DEFAULT ${constant}`, this.own.dropDefault(this.table, name)];
  }

  /** A column that someone has added at the target first must still give the old rows their value. */
  private async adopt(column: DefinedColumn): Promise<string[]> {
    if (column.oldRows === undefined || this.find(column.name)!.generated) return [];
    const { dialect } = this.session;
    const [table, name, constant] = [dialect.table(this.table), this.quoted(column.name), this.constantOf(column)];
    const isComparable = !/^(json|xml)$/.test(column.kind);
    const differs = constant === undefined ? 'IS NOT NULL' : isComparable ? `<> ${constant}` : undefined;
    const others = differs && raw(`SELECT 1 AS found FROM ${table} WHERE ${name} ${differs} ${dialect.limit(1)}`);
    if (others && (await this.session.query(others)).length > 0)
      throw new CannotFollow(
        `${formatTableName(this.table)} already has other values in the new column ${column.name}`,
      );
    if (constant === undefined) return [];
    return [`UPDATE ${table} SET ${name} = ${constant}${isComparable ? ` WHERE ${name} IS NULL` : ''}`];
  }

  private constantOf(column: DefinedColumn): string | undefined {
    if (typeof column.oldRows !== 'string' || column.generated) return undefined;
    const constant = this.own.constant(column.oldRows, column);
    if (constant !== undefined) return constant;
    throw new CannotFollow(`the target cannot hold the default of the new column ${column.name}`);
  }

  /** A column that is in the way, as one that the source has dropped may be, is kept under another name. */
  rename(renames: Renames): string[] {
    const names = new Set(this.table.columns.map(({ name }) => name));
    const due = renames.flatMap(([from, to]) => {
      const own = this.find(from)?.name;
      return own === undefined || own === this.folded(to) ? [] : [{ from: own, to: this.folded(to) }];
    });
    const { quote } = this.session.dialect;
    const statements: string[] = [];
    const move = (from: string, to: string) => {
      statements.push(`${this.alter} RENAME COLUMN ${quote(from)} TO ${quote(to)}`);
      names.delete(from);
      names.add(to);
    };
    for (const rename of due) {
      if (names.has(rename.to)) {
        const aside = freeName(`${rename.to}${this.folded('_dropped')}`, (name) => names.has(name));
        move(rename.to, aside);
        for (const other of due) if (other.from === rename.to) other.from = aside;
      }
      move(rename.from, rename.to);
    }
    return statements;
  }

  /** A type of the target's own choosing stays, as long as it holds the values. */
  widen(from: string, column: DefinedColumn): string[] {
    const own = this.find(column.name);
    const type = this.typeFor(column);
    if (!own || own.type === type || (holds(own, column) && !(this.isAlike && own.type === from))) return [];
    return this.session.dialect.retypeColumn(this.table, own.name, type, own.nullable);
  }

  allowNull(name: string): string[] {
    const own = this.find(name);
    return !own || own.nullable || own.generated ? [] : this.own.allowNull(this.table, own);
  }

  /** One that is only computed holds nothing to keep, and would stand in the way of changes to its inputs. */
  drop(name: string, destroy: boolean): string[] {
    const own = this.find(name);
    if (own && (destroy || own.generated))
      return [`${this.alter} DROP COLUMN ${this.quoted(name)}`, ...(this.own.afterDrop?.(this.table) ?? [])];
    return own?.hasDefault ? [] : this.allowNull(name);
  }

  /** For a target that keeps an enumeration's labels as text. */
  relabel(column: DefinedColumn, renames: Renames): string[] {
    if (renames.length === 0 || !this.find(column.name)) return [];
    if (column.kind !== 'enum') throw new CannotFollow(`a label in the lists of ${column.name} was renamed`);
    const { literal, table } = this.session.dialect;
    const name = this.quoted(column.name);
    const cases = renames.map(([from, to]) => `WHEN ${literal(from)} THEN ${literal(to)}`).join(' ');
    const olds = renames.map(([from]) => literal(from)).join(', ');
    return [`UPDATE ${table(this.table)} SET ${name} = CASE ${name} ${cases} END WHERE ${name} IN (${olds})`];
  }

  async dropConstraint(name: string, unique?: string[]): Promise<string[]> {
    const columns = unique?.map((column) => this.find(column)?.name ?? column);
    return (await this.own.dropConstraint?.(this.session, this.table, name, columns)) ?? [];
  }
}
