import { crc32 } from 'node:zlib';
import { QrelayError } from '../model/errors.ts';
import type { Position } from '../model/position.ts';
import type { Micros } from '../model/time.ts';
import { readPosition, readUint64, writePosition, writeUint64 } from './byte-writer.ts';

// The layout is specified in docs/message-format.md.
export const FORMAT_VERSION = 1;
export const HEADER_BYTES = 84;
const MAGIC = 0x5152;
const MORE = 1;
const BEHIND = 2;
const SIGNAL = 4;

export interface Envelope {
  installation: bigint;
  epoch: number;
  /** The message covers the log after `previous`, up to and including `position`. */
  previous: Position;
  position: Position;
  /** Counts from 0 within a transaction that is cut into segments. */
  segment: number;
  more: boolean;
  /** Capture was working through a backlog, so more is on its way. */
  behind: boolean;
  signal: boolean;
  transactions: number;
  rows: number;
  commitTime: Micros;
  /** When capture sent it, by capture's clock. */
  sentTime: Micros;
}

/** Control tables and slots have an installation's id as sixteen hexadecimal digits. */
export const parseInstallation = (id: string) => BigInt(`0x${id}`);
export const formatInstallation = (id: bigint) => id.toString(16).padStart(16, '0');

export class UnreadableMessage extends QrelayError {}

export function encodeMessage(envelope: Envelope, body: Buffer): Buffer {
  const message = Buffer.allocUnsafe(HEADER_BYTES + body.length);
  message.writeUInt16BE(MAGIC, 0);
  message[2] = FORMAT_VERSION;
  message[3] = (envelope.more ? MORE : 0) | (envelope.behind ? BEHIND : 0) | (envelope.signal ? SIGNAL : 0);
  writeUint64(message, 8, envelope.installation);
  writePosition(message, 16, envelope.previous);
  writePosition(message, 32, envelope.position);
  message.writeUInt32BE(envelope.epoch, 48);
  message.writeUInt32BE(envelope.segment, 52);
  message.writeUInt32BE(envelope.transactions, 56);
  message.writeUInt32BE(envelope.rows, 60);
  message.writeDoubleBE(envelope.commitTime, 64);
  message.writeUInt32BE(body.length, 72);
  message.writeDoubleBE(envelope.sentTime, 76);
  message.set(body, HEADER_BYTES);
  message.writeUInt32BE(checksum(message), 4);
  return message;
}

/** Seeded with the four bytes before it, so that it covers everything but itself. */
function checksum(message: Buffer): number {
  return crc32(new Uint8Array(message.buffer, message.byteOffset + 8, message.length - 8), message.readUInt32BE(0));
}

export function decodeEnvelope(message: Buffer): Envelope {
  if (message.length < HEADER_BYTES || message.readUInt16BE(0) !== MAGIC) {
    throw new UnreadableMessage('The message was not written by qrelay.', 'Keep other publishers off this queue.');
  }
  if (message[2] !== FORMAT_VERSION) {
    throw new UnreadableMessage(
      `The message has format version ${message[2]}, and this build reads version ${FORMAT_VERSION}.`,
      'Upgrade apply before capture.',
    );
  }
  if (message.readUInt32BE(72) !== message.length - HEADER_BYTES || message.readUInt32BE(4) !== checksum(message)) {
    throw new UnreadableMessage('The message is corrupt: its checksum does not match.');
  }
  const flags = message[3]!;
  return {
    installation: readUint64(message, 8),
    previous: readPosition(message, 16),
    position: readPosition(message, 32),
    epoch: message.readUInt32BE(48),
    segment: message.readUInt32BE(52),
    more: (flags & MORE) !== 0,
    behind: (flags & BEHIND) !== 0,
    signal: (flags & SIGNAL) !== 0,
    transactions: message.readUInt32BE(56),
    rows: message.readUInt32BE(60),
    commitTime: message.readDoubleBE(64),
    sentTime: message.readDoubleBE(76),
  };
}

export function isSegment(envelope: Envelope): boolean {
  return envelope.more || envelope.segment > 0;
}
