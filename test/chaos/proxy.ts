import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

interface Link {
  client: Socket;
  server: Socket;
  /** It passes nothing any more, not even its end, and TCP's keepalives are still answered. */
  stalled: boolean;
}

export type Harm = 'cut' | 'stall';

/** PostgreSQL's word that a commit is done. */
const COMMITTED = Buffer.from('COMMIT\0');

/** Forwards a loopback port to servers of ours, in turn, and breaks connections on request. */
export class FaultyProxy {
  port = 0;
  private readonly links = new Set<Link>();
  private readonly listener = createServer({ allowHalfOpen: true }, (client) => this.link(client));
  private turn = 0;
  private atCommit?: Harm;

  private constructor(private readonly ports: number[]) {}

  static async start(...ports: number[]): Promise<FaultyProxy> {
    const proxy = new FaultyProxy(ports);
    await once(proxy.listener.listen(0, '127.0.0.1'), 'listening');
    proxy.port = (proxy.listener.address() as AddressInfo).port;
    return proxy;
  }

  /** The URL, by way of the proxy. */
  route(url: string): string {
    return Object.assign(new URL(url), { port: this.port }).href;
  }

  harm(harm: Harm, chosen: () => boolean = () => true): void {
    for (const link of this.links) if (chosen()) this.break(link, harm);
  }

  /** The next commit takes effect, and its client never hears so. */
  harmNextCommit(harm: Harm): void {
    this.atCommit = harm;
  }

  /** Ends the connections that have been stalled. */
  sweep(): void {
    for (const link of this.links) if (link.stalled) this.break(link, 'cut');
  }

  close(): void {
    this.harm('cut');
    this.listener.close();
  }

  private link(client: Socket): void {
    const server = connect({
      port: this.ports[this.turn++ % this.ports.length],
      host: '127.0.0.1',
      allowHalfOpen: true,
    });
    const link = { client, server, stalled: false };
    this.links.add(link);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.setNoDelay(true);
      from.on('error', () => {});
      from.on('end', () => link.stalled || to.end());
      from.on(
        'close',
        (failed) => link.stalled || (failed ? this.break(link, 'cut') : to.destroyed && this.links.delete(link)),
      );
      to.on('drain', () => link.stalled || from.resume());
      from.on('data', (chunk) => {
        if (from === server && this.atCommit && chunk.includes(COMMITTED)) {
          this.break(link, this.atCommit);
          this.atCommit = undefined;
        }
        if (link.stalled || !to.write(chunk)) from.pause();
      });
    }
  }

  private break(link: Link, harm: Harm): void {
    link.stalled = true;
    if (harm === 'stall') return;
    this.links.delete(link);
    for (const socket of [link.client, link.server]) socket.destroy();
  }
}
