import { randomInt } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { crc32 } from 'node:zlib';
import { QrelayError } from '../../../model/errors.ts';
import { DatabaseError } from '../../engine.ts';
import type { MyConnection } from '../connection.ts';
import { literal } from '../dialect.ts';
import { GtidSet } from '../gtid-set.ts';
import type { LogPoint } from '../log-point.ts';
import { CHECKSUM_BYTES, FORMAT_DESCRIPTION, HEADER_BYTES } from './events.ts';

const [COM_BINLOG_DUMP, COM_BINLOG_DUMP_GTID] = [0x12, 0x1e];
const THROUGH_GTID = 4;
const CANNOT_READ_LOG = 1236;
const HEARTBEAT_NANOS = 2_000_000_000;

/** What `mysql2` offers beyond its typings. It signs in and cuts the packets, and they are then ours to read. */
interface Wire {
  stream: Duplex;
  handlePacket(packet: { buffer: Buffer; offset: number; end: number }): void;
}

export interface DumpEvents {
  /** Checked, and without its checksum. */
  event(event: Buffer): void;
  failed(error: unknown): void;
}

/** Asks the server for its log from that point on, as a replica does. Returns the socket. */
export async function startDump(connection: MyConnection, from: LogPoint, events: DumpEvents): Promise<Duplex> {
  const [, [[algorithm]]] = (await connection.run([
    `SET @master_binlog_checksum = @@global.binlog_checksum, @source_binlog_checksum = @@global.binlog_checksum,
       @master_heartbeat_period = ${HEARTBEAT_NANOS}, @source_heartbeat_period = ${HEARTBEAT_NANOS}
       ${from.numbering === 'mariadb' ? `, @mariadb_slave_capability = 4, @slave_connect_state = ${literal(from.gtids)}` : ''}`,
    'SELECT @master_binlog_checksum',
  ])) as [unknown, [[unknown]]];
  let hasChecksum = String(algorithm) !== 'NONE';
  const wire = connection.driver as unknown as Wire;
  wire.handlePacket = ({ buffer, offset, end }) => {
    if (buffer[offset] !== 0) return events.failed(errorOf(buffer.subarray(offset, end)));
    if (buffer[offset + 5] === FORMAT_DESCRIPTION) {
      hasChecksum = buffer[end - CHECKSUM_BYTES - 1] === 1;
      return;
    }
    const event = buffer.subarray(offset + 1, hasChecksum ? end - CHECKSUM_BYTES : end);
    if (event.length >= HEADER_BYTES && (!hasChecksum || crc32(event) === buffer.readUInt32LE(end - CHECKSUM_BYTES)))
      events.event(event);
    else
      events.failed(
        new QrelayError(
          'An event of the binary log is corrupt: its checksum does not match.',
          'Check the log with mysqlbinlog.',
        ),
      );
  };
  wire.stream.write(dumpCommand(from));
  return wire.stream;
}

function dumpCommand({ numbering, gtids, file, offset }: LogPoint): Buffer {
  const int = (value: number, width: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer, 0, width);
  // A server drops the older of two readers that have the same id.
  const readerId = int(randomInt(2 ** 31, 2 ** 32), 4);
  const set = GtidSet.parse(numbering === 'gtid' ? gtids : '').encode();
  const place = numbering === 'file' ? { file, offset } : { file: '', offset: 4 };
  const body = Buffer.concat(
    numbering === 'gtid'
      ? [int(COM_BINLOG_DUMP_GTID, 1), int(THROUGH_GTID, 2), readerId, int(0, 4), int(4, 8), int(set.length, 4), set]
      : [int(COM_BINLOG_DUMP, 1), int(place.offset, 4), int(0, 2), readerId, Buffer.from(place.file)],
  );
  return Buffer.concat([int(body.length, 4), body]);
}

function errorOf(packet: Buffer): Error {
  if (packet[0] !== 0xff) return new DatabaseError('The source ended its binary log stream.', '08006', true);
  const message = `The source cannot send its binary log: ${packet.toString('utf8', 9)}.`;
  if (packet.readUInt16LE(1) !== CANNOT_READ_LOG) return new DatabaseError(message, '08006', true);
  return new QrelayError(
    message,
    'If it was purged, start over: run `qrelay teardown`, then `qrelay setup --replace-rows`.',
  );
}
