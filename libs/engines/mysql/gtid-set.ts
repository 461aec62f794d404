import { QrelayError } from '../../model/errors.ts';

export const taggedGtids = () =>
  new QrelayError('The source has tagged GTIDs, which cannot be read.', 'Leave gtid_next without a tag.');

/** MySQL's set of transactions: for each server's UUID, ranges of numbers with both ends included. */
export class GtidSet {
  size = 0n;
  private readonly ranges = new Map<string, [first: bigint, last: bigint][]>();

  static parse(text: string): GtidSet {
    const set = new GtidSet();
    for (const [uuid, ...ranges] of text.split(',').map((part) => part.trim().split(':'))) {
      for (const range of ranges) {
        if (!/^\d/.test(range)) throw taggedGtids();
        const [first, last = first] = range.split('-').map(BigInt);
        set.add(uuid!.replaceAll('-', '').toLowerCase(), first!, last!);
      }
    }
    return set;
  }

  /** The range must be new to the set. `server` is a UUID's 32 digits. */
  add(server: string, first: bigint, last = first): void {
    const own = this.ranges.get(server) ?? [];
    this.ranges.set(server, own);
    this.size += last - first + 1n;
    let at = own.findLastIndex((range) => range[0] < first);
    if (own[at]?.[1] === first - 1n) own[at]![1] = last;
    else own.splice(++at, 0, [first, last]);
    if (own[at + 1]?.[0] === last + 1n) own[at]![1] = own.splice(at + 1, 1)[0]![1];
  }

  toString(): string {
    const uuid = (server: string) => server.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    return [...this.ranges]
      .map(([server, own]) => [uuid(server), ...own.map((range) => range.join('-'))].join(':'))
      .join(',');
  }

  /** As COM_BINLOG_DUMP_GTID takes it. */
  encode(): Buffer {
    const word = (value: bigint | number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
    return Buffer.concat([
      word(this.ranges.size),
      ...[...this.ranges].flatMap(([server, own]) => [
        Buffer.from(server, 'hex'),
        word(own.length),
        ...own.flatMap(([first, last]) => [word(first), word(last + 1n)]),
      ]),
    ]);
  }
}
