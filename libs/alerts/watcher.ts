import type { AlertSettings } from '../config/alerts.ts';
import type { Config } from '../config/config.ts';
import { messageOf } from '../model/errors.ts';
import type { Logger } from '../runtime/log.ts';
import type { Channel } from './channels.ts';
import { check } from './check.ts';
import { type Alert, advance } from './ledger.ts';
import { compose, noticeOf } from './notice.ts';
import { EMPTY_LEDGER, newest, Outpost } from './outpost.ts';

const LONGEST_RETRY_MS = 300_000;
/** How long a standby that can reach no database trusts the leader to be saying so. */
const STANDBY_SILENCE_MS = 900_000;
/** After such a time the leader alone knows what it has sent, so it gets this many checks to take its leases back. */
const HEAD_START_CHECKS = 5;

/** Checks and notifies, if this process leads: that is the one with the lease in every database that it can reach. */
export class Watcher {
  private readonly outposts: Outpost[];
  private ledger = EMPTY_LEDGER;
  private sawLeaderAt = Number.NEGATIVE_INFINITY;
  private headStart = 0;
  private readonly retries = new Map<string, { at: number; delayMs: number }>();

  constructor(
    private readonly config: Config,
    private readonly settings: AlertSettings,
    private readonly channels: Channel[],
    private readonly log: Logger,
  ) {
    this.outposts = Outpost.allOf(config);
  }

  /** To be called more often than a lease runs out, each by itself. */
  get keepAlives(): (() => Promise<void>)[] {
    return this.outposts.map((outpost) => async () => (outpost.isLeased ? outpost.keepAlive() : undefined));
  }

  async round(signal: AbortSignal): Promise<void> {
    await this.everywhere((outpost) => outpost.reach());
    const leads = await this.contend();
    await this.everywhere((outpost) => outpost.read());
    this.ledger = newest([this.ledger, ...this.outposts.map(({ copy }) => copy)]);
    if (!leads) return;
    const leases = this.outposts.filter(({ isLeased }) => isLeased);
    const findings = await check(this.config, this.settings, this.outposts);
    const names = this.channels.map(({ name }) => name);
    // Capture and apply may be stopping with this process.
    if (signal.aborted) return;
    await this.store(advance(this.ledger.alerts, findings, this.settings, names, Date.now()));
    // A process that was frozen finds its leases gone, and another may have spoken since.
    await Promise.all(leases.map((outpost) => outpost.keepAlive()));
    if (leases.length > 0 && !leases.some(({ isLeased }) => isLeased)) return;
    await Promise.all(this.channels.map((channel) => this.deliver(channel)));
  }

  close(): Promise<void> {
    return this.everywhere((outpost) => outpost.close());
  }

  private async contend(): Promise<boolean> {
    if (!this.outposts.some(({ isReached }) => isReached)) {
      const standsBy = Date.now() - this.sawLeaderAt < STANDBY_SILENCE_MS;
      this.headStart = standsBy ? HEAD_START_CHECKS : 0;
      return !standsBy;
    }
    if (this.headStart-- > 0) return false;
    for (const outpost of this.outposts) {
      await outpost.takeLease();
      if (outpost.isLeased || !outpost.isReached) continue;
      this.sawLeaderAt = Date.now();
      await this.everywhere(async (held) => (held.isLeased ? held.close() : undefined));
      return false;
    }
    this.sawLeaderAt = Number.NEGATIVE_INFINITY;
    return true;
  }

  private async deliver({ name, send }: Channel): Promise<void> {
    const owed = this.ledger.alerts.filter((alert) => alert.owed.includes(name));
    const retry = this.retries.get(name);
    if (owed.length === 0 || (retry && Date.now() < retry.at)) return;
    const message = compose(owed.map(noticeOf));
    try {
      const refused = await send(message);
      if (refused.length > 0) this.log.warn(`The mail server refused these recipients: ${refused.join(', ')}`);
    } catch (error) {
      const delayMs = Math.min(retry ? retry.delayMs * 2 : this.settings.checkSeconds * 1000, LONGEST_RETRY_MS);
      this.retries.set(name, { at: Date.now() + delayMs, delayMs });
      return this.log.warn(`Cannot alert by ${name}: ${messageOf(error)} (retrying). ${message.title}`);
    }
    this.retries.delete(name);
    await this.store(this.ledger.alerts.map((alert) => ({ ...alert, owed: alert.owed.filter((one) => one !== name) })));
    this.log.info(`Sent by ${name}: ${message.title}`);
  }

  private store(alerts: Alert[]): Promise<void> {
    if (JSON.stringify(alerts) !== JSON.stringify(this.ledger.alerts))
      this.ledger = { revision: Math.max(this.ledger.revision + 1, Date.now()), alerts };
    return this.everywhere((outpost) => outpost.write(this.ledger));
  }

  private async everywhere(work: (outpost: Outpost) => Promise<void>): Promise<void> {
    await Promise.all(this.outposts.map(work));
  }
}
