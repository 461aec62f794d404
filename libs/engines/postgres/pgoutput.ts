import { DELETE, INSERT, UPDATE } from '../../model/change.ts';
import { QrelayError } from '../../model/errors.ts';
import type { Micros } from '../../model/time.ts';
import { readInt32, readUint64 } from '../../wire/byte-writer.ts';
import { type LogHandler, MARK, type Relation } from '../source.ts';
import { readCString, readTime } from './frames.ts';
import type { LoggedRelation, RelationLookup } from './relations.ts';

// https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html, protocol version 1.
const BEGIN = 0x42;
const COMMIT = 0x43;
const RELATION = 0x52;
const TRUNCATE = 0x54;
const MESSAGE = 0x4d;
const ORIGIN = 0x4f;
const TYPE = 0x59;
const STREAM_ABORT = 0x41;
/** Under this, applications mark their transactions for every reader. */
export const MARK_PREFIX = 'qrelay';

export class PgOutputDecoder {
  inTransaction = false;
  commitTime: Micros = 0;
  private readonly relations = new Map<number, Relation>();

  constructor(
    private readonly markerPrefix: string,
    private readonly lookup: RelationLookup,
    private readonly handler: LogHandler,
  ) {}

  /** The next message must wait for a returned promise. */
  decode(bytes: Buffer, start: number, end: number): Promise<void> | undefined {
    const type = bytes[start]!;
    const at = start + 1;
    switch (type) {
      case INSERT:
      case UPDATE:
      case DELETE:
        // Row images on the wire are laid out as pgoutput's tuples, so nothing is parsed here.
        this.handler.change(type, this.relation(readInt32(bytes, at) >>> 0), bytes, at + 4, end);
        return;
      case BEGIN:
        this.inTransaction = true;
        this.commitTime = readTime(bytes, at + 8);
        this.handler.begin({
          position: readUint64(bytes, at),
          commitTime: this.commitTime,
          id: BigInt(bytes.readUInt32BE(at + 16)),
        });
        return;
      case COMMIT:
        this.inTransaction = false;
        return this.handler.commit();
      case RELATION:
        return this.learn(bytes.subarray(at, end));
      case TRUNCATE:
        return this.truncate(bytes, at);
      case MESSAGE: {
        const [prefix, lengthAt] = readCString(bytes, at + 9);
        if (bytes[at] === 1 && prefix === this.markerPrefix) {
          this.handler.marker(bytes.toString('utf8', lengthAt + 4, end));
        } else if (bytes[at] === 1 && prefix === MARK_PREFIX) {
          this.handler.marker(`${MARK}${bytes.toString('utf8', lengthAt + 4, end)}`);
        }
        return;
      }
      // Some servers send a stray stream abort even though nothing was streamed.
      case STREAM_ABORT:
      case ORIGIN:
      case TYPE:
        return;
      default:
        throw new QrelayError(`The log holds a message of unknown type ${type}.`, 'Upgrade qrelay.');
    }
  }

  private relation(id: number): Relation {
    const known = this.relations.get(id);
    if (!known) throw new QrelayError(`The log holds a change to table ${id} before describing it.`);
    return known;
  }

  private async learn(message: Buffer): Promise<void> {
    const id = message.readUInt32BE(0);
    // The description is repeated after any DDL on the table, and that is the only sign of some.
    this.relations.set(id, await this.lookup.describe(parseRelation(message), this.commitTime));
  }

  private async truncate(bytes: Buffer, at: number): Promise<void> {
    const relations = Array.from({ length: bytes.readUInt32BE(at) }, (_, i) =>
      this.relation(bytes.readUInt32BE(at + 5 + 4 * i)),
    );
    this.handler.truncate(relations, await this.lookup.emptiedWhole(relations));
  }
}

function parseRelation(message: Buffer): LoggedRelation {
  const [schema, nameAt] = readCString(message, 4);
  const [name, identityAt] = readCString(message, nameAt);
  let at = identityAt + 3;
  const columns = Array.from({ length: message.readUInt16BE(identityAt + 1) }, () => {
    const identity = (message[at]! & 1) === 1;
    const [name, typeAt] = readCString(message, at + 1);
    at = typeAt + 8;
    return { name, identity, typeId: message.readUInt32BE(typeAt), modifier: message.readInt32BE(typeAt + 4) };
  });
  return { id: String(message.readUInt32BE(0)), schema, name, columns };
}
