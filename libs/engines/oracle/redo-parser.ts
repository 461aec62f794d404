/** Says why in words of its own, since the redo holds row values. */
export class UnreadableRedo extends Error {}

/**
 * `text` is any quoted value, numbers and times too. `hex` is bytes. `lob` stands where a LOB's content is logged apart,
 * and `unknown` where LogMiner cannot tell the value.
 */
export type RedoValue = null | { form: 'text' | 'hex'; text: string } | { form: 'lob' | 'unknown' };

export type RedoRow = Map<string, RedoValue>;

export interface Redo {
  /** `lob` selects a LOB in order to write to it. */
  verb: 'insert' | 'update' | 'delete' | 'lob';
  set: RedoRow;
  where: RedoRow;
}

const NAME = /"([^"]+)"/y;
const ALIAS = / a(?= |;|$)/y;
const CONVERSION = /TO_(?:DATE|TIMESTAMP(?:_TZ)?|[YD][MS]INTERVAL)\(/y;
const EMPTY_LOB = /EMPTY_[CB]LOB\(\)/y;
const HEX = /HEXTORAW\('([0-9a-fA-F]*)'\)/y;
const UNSUPPORTED = /Unsupported(?: Type)?/y;
const FLOAT = /-?(?:\d+(?:\.\d*)?E[+-]\d+|Inf|Nan)/y;
const ROWID = /(?:a\.)?ROWID = '[\w+/*]+'/y;
const LOB_PROLOGUE = /\s*(?:DECLARE\s[^"']*?BEGIN\s+)?select /y;
const LOB_VARIABLE = / into loc_n?[cb] from /y;
const LOB_EPILOGUE = / for update;/y;

/** Reads one SQL_REDO. Anything outside LogMiner's own grammar is refused: a guess could change a value. */
export function parseRedo(sql: string): Redo {
  return new Parser(sql).statement();
}

class Parser {
  private at = 0;

  constructor(private readonly sql: string) {}

  statement(): Redo {
    if (this.match(LOB_PROLOGUE)) return this.lobSelection();
    const redo = this.change();
    this.skip(';');
    if (this.at < this.sql.length) this.fail();
    return redo;
  }

  private change(): Redo {
    const set: RedoRow = new Map();
    if (this.skip('insert into ')) {
      this.table();
      this.expect('(');
      const names = [this.name()];
      while (this.skip(',')) names.push(this.name());
      this.expect(') values (');
      for (const name of names) {
        if (set.size > 0) this.expect(',');
        this.add(set, name, this.value());
      }
      this.expect(')');
      return { verb: 'insert', set, where: new Map() };
    }
    if (this.skip('delete from ')) {
      this.table();
      return { verb: 'delete', set, where: this.where() };
    }
    this.expect('update ');
    this.table();
    this.expect(' set ');
    do {
      const name = this.name();
      this.expect(' = ');
      this.add(set, name, this.value());
    } while (this.skip(', '));
    return { verb: 'update', set, where: this.where() };
  }

  /** The writes that follow are of no interest, since the LOB is fetched whole. */
  private lobSelection(): Redo {
    const set: RedoRow = new Map([[this.name(), { form: 'lob' }]]);
    if (!this.match(LOB_VARIABLE)) this.fail();
    this.table();
    const where = this.where();
    if (!this.match(LOB_EPILOGUE)) this.fail();
    return { verb: 'lob', set, where };
  }

  private where(): RedoRow {
    const row: RedoRow = new Map();
    if (!this.skip(' where ')) return row;
    do {
      if (this.match(ROWID)) continue;
      const name = this.name();
      if (this.skip(' IS NULL')) this.add(row, name, null);
      else {
        this.expect(' = ');
        this.add(row, name, this.value());
      }
    } while (this.skip(' and '));
    return row;
  }

  private value(): RedoValue {
    if (this.skip('NULL')) return null;
    if (this.sql[this.at] === "'" || this.sql.startsWith('UNISTR(', this.at)) {
      let text = this.piece();
      while (this.skip(' || ') || this.skip('||')) text += this.piece();
      return { form: 'text', text };
    }
    if (this.match(CONVERSION)) {
      const text = this.quoted();
      // The mask is the session's own.
      if (this.skip(', ') || this.skip(',')) this.quoted();
      this.expect(')');
      return { form: 'text', text };
    }
    const hex = this.match(HEX);
    if (hex) return hex[1]!.length % 2 === 0 ? { form: 'hex', text: hex[1]!.toLowerCase() } : this.fail();
    if (this.match(EMPTY_LOB)) return { form: 'lob' };
    if (this.match(UNSUPPORTED)) return { form: 'unknown' };
    return { form: 'text', text: (this.match(FLOAT) ?? this.fail())[0] };
  }

  private piece(): string {
    if (!this.skip('UNISTR(')) return this.quoted();
    const text = this.quoted().replace(/\\([0-9a-fA-F]{4}|\\)?/g, (_, code?: string) =>
      code === undefined ? this.fail() : code === '\\' ? code : String.fromCharCode(Number.parseInt(code, 16)),
    );
    this.expect(')');
    return text;
  }

  private quoted(): string {
    this.expect("'");
    const start = this.at;
    do {
      const quote = this.sql.indexOf("'", this.at);
      if (quote < 0) this.fail();
      this.at = quote + 1;
    } while (this.skip("'"));
    return this.sql.slice(start, this.at - 1).replaceAll("''", "'");
  }

  private table(): void {
    this.name();
    this.expect('.');
    this.name();
    this.match(ALIAS);
  }

  private name(): string {
    this.skip('a.');
    return (this.match(NAME) ?? this.fail())[1]!;
  }

  private add(row: RedoRow, name: string, value: RedoValue): void {
    if (row.has(name)) this.fail();
    row.set(name, value);
  }

  private skip(text: string): boolean {
    const found = this.sql.startsWith(text, this.at);
    if (found) this.at += text.length;
    return found;
  }

  private expect(text: string): void {
    if (!this.skip(text)) this.fail();
  }

  private match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.sql);
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  private fail(): never {
    throw new UnreadableRedo(`LogMiner's SQL cannot be read at character ${this.at + 1}`);
  }
}
