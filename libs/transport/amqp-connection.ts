import { type Channel, type ChannelModel, connect, credentials, type SocketOptions } from 'amqplib';
import pTimeout from 'p-timeout';
import { messageOf, QrelayError } from '../model/errors.ts';
import { splitTls, tlsRemedy } from '../runtime/tls.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 1000;
/** The broker drops a frozen consumer at about the time that its lease runs out. */
const HEARTBEAT_SECONDS = '4';
const NOT_FOUND = 404;

/** Each outlet and inlet has its own, because a broker under alarm stops reading a publisher's connection entirely. */
export class AmqpConnection {
  private constructor(
    readonly model: ChannelModel,
    private readonly socket: AbortController,
    private readonly onLost: (error: Error) => void,
  ) {
    model.on('error', () => {});
    model.on('close', (error) => onLost(new Error(`Lost the broker connection: ${messageOf(error ?? 'closed')}.`)));
  }

  static async open(given: string, onLost: (error: Error) => void = () => {}): Promise<AmqpConnection> {
    const { url, tls } = splitTls(given);
    const address = new URL(url);
    if (!address.searchParams.has('heartbeat')) address.searchParams.set('heartbeat', HEARTBEAT_SECONDS);
    const hasCertificate = tls !== false && tls?.cert !== undefined;
    const socket = new AbortController();
    const options = {
      ...tls,
      // With a certificate and no user, the certificate is the login.
      credentials: hasCertificate && !address.username ? credentials.external() : undefined,
      signal: socket.signal,
      noDelay: true,
      timeout: CONNECT_TIMEOUT_MS,
      clientProperties: { connection_name: 'qrelay' },
    };
    const model = await connect(address.href, options as SocketOptions).catch((error) => {
      throw new QrelayError(
        `Cannot connect to the broker at ${address.host}: ${messageOf(error)}.`,
        tlsRemedy(error) ?? 'Check the URL and that it is up.',
      );
    });
    return new AmqpConnection(model, socket, onLost);
  }

  static async briefly<T>(url: string, body: (connection: AmqpConnection) => Promise<T>): Promise<T> {
    const connection = await AmqpConnection.open(url);
    return body(connection).finally(() => connection.close());
  }

  /** Closes the connection if `body` fails, and otherwise leaves it open. */
  async prepare<T>(body: () => Promise<T>): Promise<T> {
    try {
      return await body();
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async channel(): Promise<Channel> {
    return (await this.model.createChannel()).on('error', () => {});
  }

  /** The loss of this channel counts as the loss of the connection. */
  dependOn<C extends Channel>(channel: C): C {
    return channel.on('error', this.onLost);
  }

  /** Runs a passive check, which costs its channel when it fails. Undefined if the thing is not there. */
  async find<T>(check: (channel: Channel) => Promise<T>): Promise<T | undefined> {
    try {
      return await check(await this.channel());
    } catch (error) {
      if ((error as { code?: number }).code === NOT_FOUND) return undefined;
      throw error;
    }
  }

  /** Closing `channel` first makes sure that what was sent on it has arrived. */
  async close(channel?: Channel): Promise<void> {
    const politely = async () => {
      await channel?.close().catch(() => {});
      await this.model.close();
    };
    await pTimeout(politely(), { milliseconds: CLOSE_TIMEOUT_MS }).catch(() => {});
    this.socket.abort();
  }
}
