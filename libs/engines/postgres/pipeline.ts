import type pg from 'pg';
import { translate } from './errors.ts';

export interface Statement {
  text: string;
  values?: unknown[];
  /** In place of `values`: how many there are, and their bytes in the binary format, each behind its length. */
  arrays?: { count: number; bytes: Buffer };
  /** The data of a COPY FROM STDIN. */
  copy?: Buffer;
  /** Keeps its plan for the next time. */
  prepare?: boolean;
}

export interface StatementResult {
  count: number;
  rows: (string | null)[][];
}

/** What `pg` offers to custom queries beyond its typings. */
interface Wire {
  stream: pg.Connection['stream'];
  close(target: { type: 'S'; name: string }): void;
  parse(statement: { name: string; text: string }): void;
  bind(portal: { statement: string; values?: unknown[] }): void;
  execute(portal: object): void;
  endCopyFrom(): void;
  sync(): void;
}

const MAX_PREPARED = 4000;
const BIND = 0x42;
const COPY_DATA = 0x64;
const TEXT_RESULTS = Buffer.alloc(2);

/** Sends any number of statements, COPY among them, in one round trip. The first error ends the rest. */
export class Pipeline {
  private readonly prepared = new Map<string, string>();

  constructor(private readonly client: pg.Client) {}

  run(statements: Statement[]): Promise<StatementResult[]> {
    return new Promise((resolve, reject) => {
      const results: StatementResult[] = [];
      let rows: StatementResult['rows'] = [];
      const query = {
        submit: (connection: pg.Connection) => this.send(connection as unknown as Wire, statements),
        handleDataRow: ({ fields }: { fields: (string | null)[] }) => rows.push(fields),
        handleCommandComplete: ({ text }: { text: string }) => {
          results.push({ count: Number(text.slice(text.lastIndexOf(' ') + 1)), rows });
          rows = [];
        },
        handleCopyInResponse: () => {},
        handleReadyForQuery: () => resolve(results),
        handleError: (error: unknown) => {
          // There is no telling which of them the server got to.
          this.prepared.clear();
          reject(translate(error));
        },
      };
      this.client.query(query);
    });
  }

  private send(wire: Wire, statements: Statement[]): void {
    // Names are used again from the start, so the server never holds many more than the limit.
    if (this.prepared.size > MAX_PREPARED) this.prepared.clear();
    wire.stream.cork();
    for (const { text, values, arrays, copy, prepare } of statements) {
      let name = prepare ? this.prepared.get(text) : undefined;
      if (name === undefined) {
        name = prepare ? `s${this.prepared.size}` : '';
        if (prepare) {
          this.prepared.set(text, name);
          wire.close({ type: 'S', name });
        }
        wire.parse({ name, text });
      }
      if (arrays) bindArrays(wire.stream, name, arrays);
      else wire.bind({ statement: name, values });
      wire.execute({});
      if (!copy) continue;
      wire.stream.write(frameHeader(COPY_DATA, copy.length));
      wire.stream.write(copy);
      wire.endCopyFrom();
    }
    wire.sync();
    wire.stream.uncork();
  }
}

// Rows go from their buffer straight to the socket, where the driver's own framing would copy them three times.

function frameHeader(type: number, contentBytes: number, ownBytes = 0): Buffer {
  const header = Buffer.allocUnsafe(5 + ownBytes).fill(0);
  header[0] = type;
  header.writeUInt32BE(4 + ownBytes + contentBytes, 1);
  return header;
}

function bindArrays(stream: Wire['stream'], name: string, { count, bytes }: NonNullable<Statement['arrays']>): void {
  // No portal name, the statement's name, one format code for all parameters (binary), and their number.
  const header = frameHeader(BIND, bytes.length + TEXT_RESULTS.length, name.length + 8);
  const at = 7 + header.write(name, 6, 'latin1');
  for (const [i, field] of [1, 1, count].entries()) header.writeUInt16BE(field, at + 2 * i);
  for (const part of [header, bytes, TEXT_RESULTS]) stream.write(part);
}
