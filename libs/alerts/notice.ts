import { createHash } from 'node:crypto';
import { redact } from '../runtime/redact.ts';
import { type Alert, keyOf } from './ledger.ts';

const LISTED = 50;
const TITLE_CHARACTERS = 150;

/** One alert, as the outside sees it. */
export interface AlertNotice {
  /** The same when a delivery is repeated. */
  id: string;
  status: 'firing' | 'resolved' | 'test';
  kind: string;
  subject: string;
  summary: string;
  remedy: string;
  since: string;
  until: string | null;
}

/** All that one check has to tell. It is also a webhook's body. */
export interface Message {
  title: string;
  text: string;
  alerts: AlertNotice[];
}

export function noticeOf(alert: Alert): AlertNotice {
  const isOver = alert.state === 'resolved';
  return {
    id: createHash('sha256')
      .update(`${keyOf(alert)} ${alert.noticeAt}`)
      .digest('hex')
      .slice(0, 16),
    status: isOver ? 'resolved' : 'firing',
    kind: alert.kind,
    subject: alert.subject,
    summary: redact(alert.summary),
    remedy: isOver ? '' : redact(alert.remedy),
    since: new Date(alert.since).toISOString(),
    until: isOver ? new Date(alert.clearSince ?? alert.noticeAt!).toISOString() : null,
  };
}

const LABELS = { firing: 'ALERT', resolved: 'RESOLVED', test: 'TEST' };

export function compose(notices: AlertNotice[]): Message {
  const alerts = notices.toSorted((a, b) => a.status.localeCompare(b.status));
  const headline = ({ status, summary }: AlertNotice) => `${LABELS[status]}: ${summary}`;
  const paragraphs = alerts.slice(0, LISTED).map((notice) => {
    const period = notice.until ? `From ${notice.since} to ${notice.until}.` : `Since ${notice.since}.`;
    return [headline(notice), period, notice.remedy].filter(Boolean).join('\n');
  });
  if (alerts.length > LISTED) paragraphs.push(`And ${alerts.length - LISTED} more. See: qrelay alerts list`);
  const first = [...headline(alerts[0]!).replace(/\p{Cc}+/gu, ' ')].slice(0, TITLE_CHARACTERS).join('');
  const title = `[qrelay] ${first}${alerts.length > 1 ? ` (and ${alerts.length - 1} more)` : ''}`;
  return { title, text: paragraphs.join('\n\n'), alerts };
}
