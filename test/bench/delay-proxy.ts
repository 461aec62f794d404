import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Forwards a loopback port to another, adding a round trip's delay and no limit on throughput. */
export async function delayProxy(url: string, roundTripMs: number): Promise<{ url: string; close(): void }> {
  const address = new URL(url);
  const port = Number(address.port);
  const forward = (from: Socket, to: Socket) => {
    from.setNoDelay(true).on('error', () => {});
    from.on('data', (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2));
    from.on('close', () => setTimeout(() => to.end(), roundTripMs / 2));
  };
  const server = createServer((client) => {
    const upstream = connect(port, '127.0.0.1');
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  address.port = String((server.address() as AddressInfo).port);
  return { url: address.href, close: () => server.close() };
}
