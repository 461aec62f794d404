import type { Socket } from 'node:net';
import { DatabaseError } from './engine.ts';

const CHECK_MS = 3000;

export interface Watched {
  socket: Socket;
  /** Whether an answer is due, and is being read. */
  isWaiting(): boolean;
  /** Asks the server through another connection. Throws if that cannot be had. */
  isWorking(): Promise<boolean>;
  /** Ends the server's side, which may hold locks. Without this, whoever takes the lease next does so. */
  evict?(): Promise<unknown>;
}

/**
 * A proxy or firewall can swallow a connection and still answer TCP's keepalives, and a statement may rightly take
 * hours. So when a connection falls silent, the server is asked whether it is at work for it, and twice no ends it.
 */
export function watchForStall({ socket, isWaiting, isWorking, evict }: Watched): void {
  const traffic = () => `${socket.bytesRead} ${socket.writableLength}`;
  let last = traffic();
  let doubts = 0;
  const check = async () => {
    const isSilent = () => isWaiting() && traffic() === last;
    // A server with no connection to spare cannot be asked, though it is there.
    const idle =
      isSilent() &&
      !(await isWorking().catch((error) => error instanceof DatabaseError && !/^(08|57)/.test(error.sqlState)));
    doubts = idle && isSilent() ? doubts + 1 : 0;
    last = traffic();
    if (socket.destroyed) return;
    if (doubts < 2) return void timer.refresh();
    socket.destroy(new Error('The connection to the database has gone silent.'));
    await evict?.().catch(() => {});
  };
  const timer = setTimeout(check, CHECK_MS).unref();
  socket.once('close', () => clearTimeout(timer));
}
