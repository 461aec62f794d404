import { type ChildProcess, fork } from 'node:child_process';
import { type Problem, QrelayError } from '../../model/errors.ts';
import { deferred } from '../../runtime/deferred.ts';
import { type Failure, translate } from './errors.ts';

export type Parameter = string | Buffer | null;
/** DECIMAL would come as a rounded number, and text cut at its first NUL: `values.ts` selects both in other forms. */
export type Cell = string | number | Buffer | null;

export type Request =
  | { call: 'open'; connectionString: string }
  | { call: 'execute' | 'query'; text: string; values: Parameter[] }
  | { call: 'fetch' | 'discard' | 'begin' | 'commit' | 'rollback' };

export interface Reply {
  failure?: Failure;
  /** The client could not be loaded. */
  refusal?: Problem;
  count?: number;
  names?: string[];
  rows?: Cell[][];
  /** The query has rows left to fetch or to discard. */
  more?: boolean;
}

/**
 * One connection of ibm_db, in a process of its own. Its addon queues all work on the main thread's event loop and
 * keeps its classes in static variables, so it cannot serve worker threads. Nor can it abandon a statement, or have
 * more of them waiting than libuv has threads.
 */
export class Driver {
  private readonly child: ChildProcess;
  private readonly waiting: ((reply: Reply) => void)[] = [];
  private readonly exited = deferred();

  constructor() {
    this.child = fork(new URL('./driver-process.js', import.meta.url), {
      serialization: 'advanced',
      execArgv: [],
      // Otherwise the client would convert text to the code page of the locale.
      env: { ...process.env, DB2CODEPAGE: '1208' },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.child.on('message', (reply: Reply) => this.waiting.shift()?.(reply));
    const ended = (why: unknown) => {
      for (const answer of this.waiting.splice(0))
        answer({ failure: { message: `The process of Db2's client has ended (${why}).` } });
      this.exited.resolve();
    };
    this.child.on('error', ended).on('exit', (code, signal) => ended(signal ?? code));
  }

  async call(request: Request): Promise<Reply> {
    if (!this.child.connected) throw translate({ message: 'The connection to Db2 is closed.' });
    const reply = await new Promise<Reply>((resolve) => {
      this.waiting.push(resolve);
      this.child.send(request);
    });
    if (reply.refusal) throw new QrelayError(reply.refusal.problem, reply.refusal.remedy);
    if (reply.failure) throw translate(reply.failure);
    return reply;
  }

  /** Db2 rolls back whatever is open. */
  async close(): Promise<void> {
    if (this.waiting.length > 0) this.child.kill('SIGKILL');
    else if (this.child.connected) this.child.disconnect();
    await this.exited.promise;
  }
}
