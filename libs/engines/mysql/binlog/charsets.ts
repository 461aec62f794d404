import sql, { raw } from 'sql-template-tag';
import type { SqlSession } from '../../engine.ts';
import { Undecodable } from './events.ts';

export interface Charset {
  name: string;
  /** The most bytes that a character takes. */
  width: number;
  decode(bytes: Buffer): string;
}

export const isReadableCharset = (name: string) => name !== 'gb18030';

const utf8 = (bytes: Buffer) => bytes.toString();
const utf16 = (bytes: Buffer) => Buffer.from(bytes).swap16().toString('utf16le');
const UNICODE: Record<string, Charset['decode']> = {
  binary: utf8,
  utf8,
  utf8mb3: utf8,
  utf8mb4: utf8,
  ucs2: utf16,
  utf16,
  utf16le: (bytes) => bytes.toString('utf16le'),
  utf32: (bytes) =>
    Array.from({ length: bytes.length / 4 }, (_, i) => String.fromCodePoint(bytes.readUInt32BE(4 * i))).join(''),
};

/** Converts text just as the server does for a load, because the tables are the server's own. */
export class Charsets {
  private readonly byCollation = new Map<number, Charset>();
  private readonly byName = new Map<string, Charset>();

  constructor(private readonly session: SqlSession) {}

  async ofCollation(id: number): Promise<Charset> {
    const known = this.byCollation.get(id) ?? (await this.look(id));
    this.byCollation.set(id, known);
    return known;
  }

  private async look(id: number): Promise<Charset> {
    const { session } = this;
    // MariaDB's newer collations serve several character sets each, and have their ids in another view.
    const view =
      session.dialect.engine === 'mariadb' && id >= 2048 ? 'collation_character_set_applicability' : 'collations';
    const [row] = await session.query(sql`
      SELECT character_set_name AS name, maxlen FROM information_schema.${raw(view)}
      JOIN information_schema.character_sets USING (character_set_name) WHERE id = ${id}`);
    if (!row || !isReadableCharset(row.name!)) throw new Undecodable(`text is in the unreadable collation ${id}`);
    const [name, width] = [row.name!, Number(row.maxlen)];
    const charset = this.byName.get(name) ?? {
      name,
      width,
      decode: UNICODE[name] ?? (await this.tableOf(name, width)),
    };
    this.byName.set(name, charset);
    return charset;
  }

  private async tableOf(name: string, width: number): Promise<Charset['decode']> {
    const bytes = `(SELECT 0 AS n ${Array.from({ length: 255 }, (_, n) => `UNION ALL SELECT ${n + 1}`).join(' ')})`;
    const codes = [
      `SELECT n AS code FROM ${bytes} a`,
      `SELECT 256 * a.n + b.n FROM ${bytes} a, ${bytes} b WHERE a.n > 128`,
      `SELECT ${0x8f0000} + 256 * a.n + b.n FROM ${bytes} a, ${bytes} b WHERE a.n > 160 AND b.n > 160`,
    ].slice(0, width);
    const rows = await this.session.query(
      raw(
        `SELECT code, CONVERT(CONVERT(CHAR(code) USING ${name}) USING utf8mb4) AS letter FROM (${codes.join(' UNION ALL ')}) c`,
      ),
    );
    // What has no Unicode form comes back as "?", and what is not one character as NULL or as several.
    const exact = rows.filter(
      ({ code, letter }) => letter && [...letter].length === 1 && (letter !== '?' || code === '63'),
    );
    const letters = new Map(exact.map(({ code, letter }) => [Number(code), letter!]));
    return (text) => {
      let decoded = '';
      for (let at = 0; at < text.length; ) {
        let code = text[at++]!;
        for (let used = 1; !letters.has(code) && used < width && at < text.length; used++)
          code = 256 * code + text[at++]!;
        if (!letters.has(code)) throw new Undecodable(`text in ${name} holds a character that Unicode lacks`);
        decoded += letters.get(code);
      }
      return decoded;
    };
  }
}
