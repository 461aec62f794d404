// The other end of `driver.ts`, and the only code that touches ibm_db.
import { QrelayError } from '../../model/errors.ts';
import { loadOptionalPackage } from '../../runtime/optional-package.ts';
import type { Cell, Parameter, Reply, Request } from './driver.ts';
import type { Failure } from './errors.ts';

const PAGE_BYTES = 1024 * 1024;
const LONGEST_VARCHAR = 32672;
const GOODBYE_MS = 1000;
// From sqlcli1.h.
const [INPUT, C_CHAR, C_BINARY, VARCHAR, VARBINARY, BLOB, CLOB, FETCH_ARRAY] = [1, 1, -2, 12, -3, -98, -99, 3];

// The part of the driver that is used. Its own typings are not at hand unless it is installed.
interface Result {
  getColumnNamesSync(): string[];
  fetchSync(options: { fetchMode: number }): Cell[] | null;
  closeSync(): void;
}
interface Statement {
  execute(parameters: unknown[]): Promise<Result>;
  executeNonQuery(parameters: unknown[], done: (error: Failure | null, count?: number) => void): void;
  closeSync(): void;
}
interface Connection {
  prepare(text: string): Promise<Statement>;
  beginTransaction(): Promise<unknown>;
  commitTransaction(): Promise<unknown>;
  rollbackTransaction(): Promise<unknown>;
  close(): Promise<unknown>;
}
interface Client {
  open(connectionString: string): Promise<Connection>;
}

let connection: Connection;
let statement: Statement | undefined;
let result: Result | undefined;
let queue = Promise.resolve();

/** Left to itself, the driver would bind bytes as text, and long text as a type that stops at 32 KB. */
function bind(value: Parameter): unknown {
  if (value === null) return null;
  const isLong = Buffer.byteLength(value) > LONGEST_VARCHAR;
  if (typeof value === 'string') return [INPUT, C_CHAR, isLong ? CLOB : VARCHAR, value];
  // An empty Buffer has no address to bind.
  return [INPUT, C_BINARY, isLong ? BLOB : VARBINARY, value.length === 0 ? '' : value];
}

function discard(): Reply {
  const open = [result, statement];
  result = statement = undefined;
  for (const handle of open) handle?.closeSync();
  return {};
}

function fetchPage(): Reply {
  const rows: Cell[][] = [];
  for (let bytes = 0; bytes < PAGE_BYTES; ) {
    const row = result!.fetchSync({ fetchMode: FETCH_ARRAY });
    if (row === null) return { ...discard(), rows };
    rows.push(row);
    for (const cell of row) bytes += 16 + (cell === null || typeof cell === 'number' ? 0 : cell.length);
  }
  return { rows, more: true };
}

/** The driver reports warnings as errors, such as the one for a DELETE with no WHERE. Only truncation is taken as one. */
const isHarmless = ({ sqlstate = '' }: Failure) => sqlstate.startsWith('01') && sqlstate !== '01004';

async function answer(request: Request): Promise<Reply> {
  switch (request.call) {
    case 'open':
      connection = await loadOptionalPackage<Client>('ibm_db', 'Db2').open(request.connectionString);
      return {};
    case 'execute': {
      statement = await connection.prepare(request.text);
      const count = await new Promise<number | undefined>((resolve, reject) =>
        statement!.executeNonQuery(request.values.map(bind), (error, count) =>
          error && !isHarmless(error) ? reject(error) : resolve(count),
        ),
      );
      return { ...discard(), count };
    }
    case 'query':
      statement = await connection.prepare(request.text);
      result = await statement.execute(request.values.map(bind));
      return { names: result.getColumnNamesSync(), ...fetchPage() };
    case 'fetch':
      return fetchPage();
    case 'discard':
      return discard();
    default:
      await connection[`${request.call}Transaction`]();
      return {};
  }
}

/** Only plain fields cross to the parent. */
function failed(error: Failure): Reply {
  if (error instanceof QrelayError) return { refusal: { problem: error.problem, remedy: error.remedy } };
  const { message, sqlcode, sqlstate } = error;
  return { ...discard(), failure: { message, sqlcode, sqlstate } };
}

process.on('message', (request: Request) => {
  queue = queue.then(async () => {
    const reply = await answer(request).catch(failed);
    if (process.connected) process.send!(reply);
  });
});

// These reach the whole process group, and the parent still needs its connections to stop in good order.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});

process.on('disconnect', () => {
  // An ordinary exit would wait for a statement that waits for a lock.
  const die = () => process.kill(process.pid, 'SIGKILL');
  setTimeout(die, GOODBYE_MS);
  queue
    .then(() => connection.rollbackTransaction())
    .then(() => connection.close())
    .then(die, die);
});
