import type { OutgoingMessage, Outlet, OutletEvents } from '../transport/transport.ts';
import { BatchingOutlet } from './batching.ts';
import { asLine } from './lines.ts';

export function openStdout(events: OutletEvents): Outlet {
  const write = (messages: OutgoingMessage[]) =>
    new Promise<void>((resolve, reject) => {
      process.stdout.write(Buffer.concat(messages.flatMap((message) => asLine(message))), (error) =>
        error ? reject(error) : resolve(),
      );
    });
  return new BatchingOutlet(write, events);
}
