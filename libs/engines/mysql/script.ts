import type { Value } from '../common/text-batch.ts';
import type { MyColumn } from './catalog.ts';
import type { MyConnection } from './connection.ts';
import { exactDoubles } from './json-doubles.ts';
import { literalOf } from './values.ts';

/** A longer value goes into a variable piece by piece, since its literal could be too long for a packet. */
export const LONG_VALUE = 128 * 1024;

/** Statements that go to the server in as few round trips as its packet size allows. */
export class Script {
  /** Characters to a statement or a round trip: each may take three bytes. */
  readonly roomCharacters: number;
  private readonly statements: { text: string; onResult?: (result: unknown) => void }[] = [];
  private variables = 0;

  constructor(private readonly connection: MyConnection) {
    this.roomCharacters = Math.min(1024 * 1024, connection.maxPacketBytes / 8);
  }

  get flavour() {
    return this.connection.flavour;
  }

  /** An expression for the value, valid in the statement that is added next. */
  value(column: MyColumn, value: Value): string {
    if (value === null) return 'NULL';
    const expression = this.literalOrVariable(column, value);
    if (column.baseType !== 'jsonb') return expression;
    // Always of the JSON type: beside text in a derived table, it would be printed and parsed again.
    const doubles = exactDoubles(value).join(',');
    this.connection.requireRoom(Buffer.byteLength(doubles));
    return doubles ? `JSON_REPLACE(${expression},${doubles})` : `CAST(${expression} AS JSON)`;
  }

  private literalOrVariable(column: MyColumn, value: string): string {
    if (value.length <= LONG_VALUE) return literalOf(column, value);
    const prefix = column.kind === 'binary' ? '\\x' : '';
    this.connection.requireRoom(prefix ? value.length / 2 : Buffer.byteLength(value));
    const variable = `@qrelay_${this.variables++}`;
    for (let at = prefix.length, end = at; at < value.length; at = end) {
      end = at + 2 * Math.floor(this.roomCharacters / 2);
      if (/[\ud800-\udbff]/.test(value[end - 1] ?? '')) end++;
      const piece = literalOf(column, prefix + value.slice(at, end));
      this.statements.push({
        text: `SET ${variable} = ${at === prefix.length ? piece : `CONCAT(${variable}, ${piece})`}`,
      });
    }
    return variable;
  }

  add(text: string, onResult: (result: unknown) => void): void {
    this.statements.push({ text, onResult });
    while (this.variables > 0) this.statements.push({ text: `SET @qrelay_${--this.variables} = NULL` });
  }

  async run(): Promise<void> {
    const { statements, roomCharacters } = this;
    for (let from = 0, to = 0; from < statements.length; from = to) {
      let length = statements[to++]!.text.length;
      while (to < statements.length && length + statements[to]!.text.length < roomCharacters)
        length += statements[to++]!.text.length + 2;
      const sent = statements.slice(from, to);
      const results = await this.connection.run(sent.map(({ text }) => text));
      for (const [i, { onResult }] of sent.entries()) onResult?.(results[i]);
    }
  }
}
