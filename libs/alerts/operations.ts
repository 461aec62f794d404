import type { Config } from '../config/config.ts';
import { command } from '../control/advice.ts';
import { messageOf, QrelayError, UsageError } from '../model/errors.ts';
import { redact } from '../runtime/redact.ts';
import { openChannels } from './channels.ts';
import { type AlertNotice, compose, noticeOf } from './notice.ts';
import { newest, Outpost } from './outpost.ts';

export interface FiringAlert extends AlertNotice {
  /** The channels that have not taken it yet. */
  undelivered: string[];
}

/** As `qrelay jobs` last stored them. Any one database is enough to tell. */
export async function listAlerts(config: Config): Promise<{ firing: FiringAlert[]; problem: string | null }> {
  if (!config.alerts) return { firing: [], problem: null };
  const outposts = Outpost.allOf(config);
  const watched = await Promise.all(
    outposts.map(async (outpost) => {
      await outpost.reach();
      await outpost.read();
      return outpost.isWatched().finally(() => outpost.close());
    }),
  );
  if (outposts.every(({ trouble }) => trouble))
    throw new QrelayError(outposts.map(({ name, trouble }) => `${name}: ${trouble}`).join('\n'));
  const firing = newest(outposts.map(({ copy }) => copy))
    .alerts.filter(({ state }) => state === 'firing')
    .map((alert) => ({ ...noticeOf(alert), undelivered: alert.owed }));
  const unwatched = `Nothing is checking for alerts, so none is raised or cleared. Start \`${command(config, 'jobs')}\` or \`${command(config, 'run')}\`.`;
  return { firing, problem: watched.includes(true) ? null : unwatched };
}

/** Tries each channel once. It needs no database. */
export function sendTestAlert(config: Config): Promise<{ channel: string; error: string | null }[]> {
  if (!config.alerts) throw new UsageError('No alerts are configured.', 'Add `alerts:` with email or webhook.');
  const since = new Date().toISOString();
  const summary = 'Alerts from qrelay reach you here.';
  const message = compose([
    { id: `test ${since}`, status: 'test', kind: 'test', subject: 'test', summary, remedy: '', since, until: null },
  ]);
  return Promise.all(
    openChannels(config, config.alerts).map(async ({ name, send }) => ({
      channel: name,
      error: await send(message).then(
        (refused) => (refused.length > 0 ? `The mail server refused ${refused.join(', ')}` : null),
        (error) => redact(messageOf(error)),
      ),
    })),
  );
}
