import fc from 'fast-check';
import { expect, test } from 'vitest';
import { advance } from '../../libs/alerts/ledger.ts';
import { compose, noticeOf } from '../../libs/alerts/notice.ts';
import { parseConfig } from '../../libs/config/read-file.ts';
import { nextOccurrence } from '../../libs/config/schedules.ts';

const BASE = `
databases: { a: 'postgres://a/a', b: 'postgres://b/b' }
queueMaps: { m: { source: a, target: b, subscriptions: [{ table: '*.*' }] } }
publications: { p: { source: a, stdout: true, tables: [{ table: '*.*' }] } }
`;
const parse = (text: string) => parseConfig(BASE + text, 'qrelay.yaml', {});
const DEFAULTS = parse('alerts: { webhook: "${UNSET}" }').alerts;
const LAG = { kind: 'lag', subject: 'm', summary: 'Late.', remedy: '' };
const HOUR = 360;

/** One check every ten seconds. `undefined` stands for a part that is out of sight. Returns the notices by check. */
function play(checks: (object | false | undefined)[]) {
  let alerts = [];
  return checks.flatMap((condition, i) => {
    const conditions = condition === undefined ? undefined : condition ? [condition] : [];
    const next = advance(alerts, [{ part: 'map', conditions }], DEFAULTS, ['hook'], i * 10_000);
    alerts = JSON.parse(JSON.stringify(next.map((alert) => ({ ...alert, owed: [] }))));
    return next.filter(({ owed }) => owed.length > 0).map(({ state }) => [i, state]);
  });
}
const times = (count: number, value) => Array(count).fill(value);

test('a restart passes in silence, and an outage is told once, again each day, and at its end', () => {
  expect(play([...times(3, LAG), ...times(10, false), ...times(3, LAG), ...times(10, false)])).toEqual([]);
  expect(play([...times(25 * HOUR, LAG), ...times(10, false)])).toEqual([
    [3, 'firing'],
    [3 + 24 * HOUR, 'firing'],
    [25 * HOUR + 3, 'resolved'],
  ]);
});

test('what is out of sight has not recovered', () => {
  expect(play([...times(4, LAG), ...times(100, undefined)])).toEqual([[3, 'firing']]);
});

test('a stream of exceptions is told at once and then every quarter of an hour, and old ones are not told again', () => {
  const stream = Array.from({ length: HOUR }, (_, i) => ({ ...LAG, kind: 'exceptions', mark: Math.min(i, 100) }));
  expect(play(stream).map(([i]) => i)).toEqual([0, 90, 180]);
});

test('however it flaps, an hour brings few notices, they take turns, and the last one is true', () => {
  const spells = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1, maxLength: 120, size: 'max' });
  fc.assert(
    fc.property(spells, fc.boolean(), (lengths, endsBadly) => {
      const flapping = lengths.flatMap((length, i) => times(length, i % 2 === 0 && LAG)).slice(0, HOUR);
      const states = play([...flapping, ...times(HOUR + 5, endsBadly && LAG)]).map(([, state]) => state);
      expect(states.length).toBeLessThanOrEqual(7);
      expect(states).toEqual(states.map((_, i) => (i % 2 === 0 ? 'firing' : 'resolved')));
      expect(states.at(-1) === 'firing').toBe(endsBadly);
    }),
    { seed: 6, numRuns: 25 },
  );
});

test('many alerts make one short message, whose title is one line with no password', () => {
  const summary = 'postgres://u:s3cret@h/d\r\nBcc: x';
  const many = Array.from({ length: 500 }, (_, i) =>
    noticeOf({ ...LAG, subject: i, summary, state: 'firing', since: 0 }),
  );
  const { title, text, alerts } = compose(many);
  expect(title).toBe('[qrelay] ALERT: postgres://u:***@h/d Bcc: x (and 499 more)');
  expect(text).toContain('And 450 more.');
  expect(new Set(alerts.map(({ id }) => id)).size).toBe(500);
});

test.for([
  ['alerts: { lagSeconds: 5 }', 'add email, webhook or both'],
  ['alerts: { webhook: { url: x, tokn: y } }', 'Did you mean token?'],
  ['alerts: { email: { smtp: x, from: a@b.c, to: ops } }', 'write an e-mail address'],
  ['alerts: { email: { smtp: x, from: a@b.c } }', 'alerts.email.to: missing'],
  ['schedules: { s: { cron: "61 * * * *", steps: [{ diff: m }] } }', 'schedules.s.cron: Invalid value for minute'],
  ['schedules: { s: { cron: "0 0 30 2 *", steps: [{ diff: m }] } }', 'never comes'],
  ['schedules: { s: { cron: "@daily", timeZone: Mars, steps: [{ diff: m }] } }', 'IANA time zone'],
  ['schedules: { s: { cron: "@daily", steps: [{ diff: m, stop: m }] } }', 'exactly one of'],
  ['schedules: { s: { cron: "@daily", steps: [{ stop: m, repair: true }] } }', 'only with diff'],
  ['schedules: { s: { cron: "@daily", steps: [{ stop: n }] } }', 'NAME is one of: m, p'],
  ['schedules: { s: { cron: "@daily", steps: [{ diff: p }] } }', 'a publication can only'],
])('%s is refused', ([text, complaint]) => {
  expect(() => parse(text)).toThrow(complaint);
});

test.for(['Europe/Berlin', 'America/New_York', 'Australia/Lord_Howe'])(
  'a daily time comes once a day in %s',
  (timeZone) => {
    const day = new Intl.DateTimeFormat('en', { timeZone });
    for (const cron of ['30 1 * * *', '15 2 * * *']) {
      const days = new Set();
      let time = Date.UTC(2030, 0, 1);
      for (let i = 0; i < 365; i++) {
        // The next one is asked for when the run ends, which may be within a repeated hour.
        time = nextOccurrence({ cron, timeZone }, time + 40 * 60_000);
        days.add(day.format(time));
      }
      expect(days.size).toBe(365);
      expect(time).toBeLessThan(Date.UTC(2031, 0, 1, 1));
    }
  },
);
