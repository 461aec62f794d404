import type pg from 'pg';
import { translate } from './errors.ts';

export interface Statement {
  text: string;
  /** A Buffer is sent in the binary format. */
  values?: unknown[];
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
  sendCopyFromChunk(chunk: Buffer): void;
  endCopyFrom(): void;
  sync(): void;
}

const MAX_PREPARED = 4000;
const COPY_CHUNK_BYTES = 1024 * 1024;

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
    for (const { text, values, copy, prepare } of statements) {
      let name = prepare ? this.prepared.get(text) : undefined;
      if (name === undefined) {
        name = prepare ? `s${this.prepared.size}` : '';
        if (prepare) {
          this.prepared.set(text, name);
          wire.close({ type: 'S', name });
        }
        wire.parse({ name, text });
      }
      wire.bind({ statement: name, values });
      wire.execute({});
      if (!copy) continue;
      for (let at = 0; at < copy.length; at += COPY_CHUNK_BYTES)
        wire.sendCopyFromChunk(copy.subarray(at, at + COPY_CHUNK_BYTES));
      wire.endCopyFrom();
    }
    wire.sync();
    wire.stream.uncork();
  }
}
