import { QrelayError } from '../../../model/errors.ts';
import type { Position } from '../../../model/position.ts';
import type { Transaction } from '../../../wire/records.ts';
import { GtidSet } from '../gtid-set.ts';
import { filePosition, type LogPoint, parseDomains, positionOf, STEP } from '../log-point.ts';
import { HEADER_BYTES, MARIADB_GTID, MYSQL_GTID } from './events.ts';

const MYSQL_COMMIT_TIME = HEADER_BYTES + 42;

/** Gives each transaction its position, from the GTID event that opens it. */
export class Numbering {
  /** Of the last transaction. */
  position: Position;
  file: string;
  private readonly domains;
  private readonly gtids: GtidSet;

  constructor(
    private readonly from: LogPoint,
    private readonly server: string,
  ) {
    this.position = positionOf(from);
    this.file = from.file;
    this.domains = parseDomains(from.numbering === 'mariadb' ? from.gtids : '');
    this.gtids = GtidSet.parse(from.numbering === 'gtid' ? from.gtids : '');
  }

  /** Where to start in order to read this transaction again. Call it before `next`. */
  pointBefore(event: Buffer): LogPoint {
    const { numbering } = this.from;
    const domains = [...this.domains].map(([domain, { server, sequence }]) => `${domain}-${server}-${sequence}`);
    const gtids = numbering === 'mariadb' ? domains.join() : String(this.gtids);
    return { numbering, gtids, file: this.file, offset: offsetOf(event), server: this.server };
  }

  next(event: Buffer): Transaction {
    const type = event[4];
    const seconds = event.readUInt32LE(0);
    if (type === MARIADB_GTID) {
      const sequence = event.readBigUInt64LE(HEADER_BYTES);
      const domain = event.readUInt32LE(HEADER_BYTES + 8);
      const step = sequence - (this.domains.get(domain)?.sequence ?? 0n);
      if (step <= 0n) {
        throw new QrelayError(
          `The source's GTIDs go backwards in domain ${domain}, at number ${sequence}.`,
          'Turn gtid_strict_mode on, then run `qrelay teardown` and `qrelay setup --replace-rows`.',
        );
      }
      this.domains.set(domain, { server: event.readUInt32LE(5), sequence });
      this.position += STEP * step;
      return { position: this.position, commitTime: seconds * 1e6, id: sequence };
    }
    const number = event.readBigUInt64LE(HEADER_BYTES + 17);
    if (this.from.numbering === 'file') this.position = filePosition(this.file, offsetOf(event)) + STEP;
    else if (type !== MYSQL_GTID)
      throw new QrelayError(
        "The source's gtid_mode was turned off.",
        'Run `qrelay teardown` and `qrelay setup --replace-rows`.',
      );
    else {
      this.gtids.add(event.toString('hex', HEADER_BYTES + 1, HEADER_BYTES + 17), number);
      this.position = STEP * this.gtids.size;
    }
    // Seven bytes, of which the top bit is a flag.
    const commitTime = event.readUIntLE(MYSQL_COMMIT_TIME, 6) + (event[MYSQL_COMMIT_TIME + 6]! & 0x7f) * 2 ** 48;
    return { position: this.position, commitTime, id: number || this.position / STEP };
  }
}

/** The header has the event's length, and where it ends. */
const offsetOf = (event: Buffer) => event.readUInt32LE(13) - event.readUInt32LE(9);
