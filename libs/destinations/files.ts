import { closeSync, fsyncSync, openSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { XML_DECLARATION } from '../events/xml.ts';
import { messageOf, QrelayError } from '../model/errors.ts';
import type { Destination } from '../model/publication.ts';
import type { OutgoingMessage, Outlet, OutletEvents } from '../transport/transport.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import { asLine } from './lines.ts';

const WRITE_BYTES = 1024 * 1024;

interface OpenFile {
  name: string;
  descriptor: number;
  messages: number;
  bytes: number;
  timer: NodeJS.Timeout;
}

/** Writes under a hidden name, and renames once the file is on disk. Only then are its messages confirmed. */
export class FileOutlet implements Outlet {
  /** Writing blocks, so nothing piles up in memory. */
  readonly window = { messages: Number.POSITIVE_INFINITY, bytes: Number.POSITIVE_INFINITY };
  readonly confirmsWithinMs: number;
  private readonly buffer = new ByteWriter();
  private file?: OpenFile;
  private files = 0;
  private isDue = false;
  private atTransactionEnd = true;

  /** Names sort in the order of delivery, and no two epochs use the same one. */
  constructor(
    private readonly destination: Extract<Destination, { kind: 'files' }>,
    private readonly naming: { publication: string; installation: string; epoch(): number; extension: string },
    private readonly events: OutletEvents,
  ) {
    this.confirmsWithinMs = destination.rollSeconds * 1000;
    const unfinished = new RegExp(`^\\.${naming.publication}-${naming.installation}-.*\\.part$`);
    try {
      for (const name of readdirSync(destination.directory))
        if (unfinished.test(name)) rmSync(join(destination.directory, name));
    } catch (error) {
      throw this.failure(error);
    }
  }

  send(message: OutgoingMessage): void {
    this.guarded(() => {
      const file = this.file ?? this.open();
      const start = this.buffer.length;
      for (const part of asLine(message, this.isXml)) this.buffer.copy(part);
      file.messages++;
      file.bytes += this.buffer.length - start;
      if (this.buffer.length >= WRITE_BYTES) this.writeOut(file);
      this.atTransactionEnd = message.headers.last === true;
      if (this.atTransactionEnd && (this.isDue || file.bytes >= this.destination.rollMb * 2 ** 20)) this.finish(file);
    });
  }

  /** A file always ends with a whole transaction. */
  hurry(): void {
    const { file } = this;
    if (file && this.atTransactionEnd) this.guarded(() => this.finish(file));
    else this.isDue = file !== undefined;
  }

  async close(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    if (!file) return;
    clearTimeout(file.timer);
    closeSync(file.descriptor);
    rmSync(this.hidden(file.name), { force: true });
  }

  private get isXml(): boolean {
    return this.naming.extension === 'xml';
  }

  private hidden(name: string): string {
    return join(this.destination.directory, `.${name}.part`);
  }

  private open(): OpenFile {
    const { publication, installation, epoch, extension } = this.naming;
    const number = (value: number) => String(value).padStart(8, '0');
    const name = `${publication}-${installation}-${number(epoch())}-${number(++this.files)}.${extension}`;
    const descriptor = openSync(this.hidden(name), 'wx');
    this.file = {
      name,
      descriptor,
      messages: 0,
      bytes: 0,
      timer: setTimeout(() => this.hurry(), this.confirmsWithinMs),
    };
    if (this.isXml) this.buffer.text(`${XML_DECLARATION}\n<messages>\n`);
    return this.file;
  }

  private writeOut({ descriptor }: OpenFile): void {
    writeFileSync(descriptor, this.buffer.view());
    this.buffer.drop();
  }

  private finish(file: OpenFile): void {
    const { directory } = this.destination;
    if (this.isXml) this.buffer.text('</messages>\n');
    this.writeOut(file);
    fsyncSync(file.descriptor);
    renameSync(this.hidden(file.name), join(directory, file.name));
    const folder = openSync(directory, 'r');
    fsyncSync(folder);
    closeSync(folder);
    clearTimeout(file.timer);
    this.file = undefined;
    closeSync(file.descriptor);
    this.isDue = false;
    this.events.confirmed(file.messages);
  }

  private guarded(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.events.failed(this.failure(error));
    }
  }

  private failure(error: unknown): Error {
    return new QrelayError(
      `Cannot write to ${this.destination.directory}: ${messageOf(error)}.`,
      'The changes wait in the source log meanwhile.',
    );
  }
}
