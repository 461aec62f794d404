import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { inProject, needs, readText, readYaml, run } from '../deploy/tools.ts';

const RULES = 'helm/qrelay/monitoring/rules.yaml';
const { rules } = readYaml(RULES).groups[0];

async function promtool(command: string[], content: object): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'qrelay-rules-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'input.yaml'), JSON.stringify(content));
  return run('promtool', [...command, join(folder, 'input.yaml')]);
}

/** A sample a minute, for an hour. Each service has a standby. */
const HEALTHY = {
  'capture_active{source="shop"}': '1x60',
  'capture_active{source="shop",pod="standby"}': '0x60',
  'apply_active{map="m"}': '1x60',
  'apply_active{map="m",pod="standby"}': '0x60',
  'capture_retained_log_bytes{source="shop"}': '0x20 9999x3 0x40',
  'capture_retained_log_warning_bytes{source="shop"}': '1024x60',
  'capture_queue_held_up{map="m"}': '0x60',
  'capture_queue_depth{map="m"}': '900000-10000x60',
  'capture_subscriptions_out_of_sync{map="m"}': '0x60',
  'apply_queue_running{map="m"}': '1x60',
  'apply_last_commit_timestamp_seconds{map="m"}': '0+60x60',
  'apply_open_exceptions{map="m"}': '0x60',
  'apply_subscriptions{map="m",state="active"}': '5x60',
  'apply_subscriptions{map="m",state="stopped"}': '0x60',
  'conflicts_oldest_unsettled_seconds{map="m"}': '3x60',
};
const STUCK = { 'apply_last_commit_timestamp_seconds{map="m"}': '0x60' };
const GONE = '0x5 stale';

/** What differs from health, the one alert that must fire after 25 minutes, and what it must say. */
const CASES: [series: object, alert?: string, summary?: string][] = [
  [{}],
  [{ 'apply_active{map="m"}': '1x22 stale', 'apply_active{map="m",pod="standby"}': '0x23 1x30' }],
  [
    { 'capture_active{source="shop"}': '0x60' },
    'QrelayCaptureDown',
    'Nothing is capturing from shop, so its log is piling up.',
  ],
  [
    { 'apply_active{map="m"}': GONE, 'apply_active{map="m",pod="standby"}': GONE },
    'QrelayApplyDown',
    'Nothing is applying m.',
  ],
  [
    { 'capture_retained_log_bytes{source="shop"}': '2048x60' },
    'QrelayRetainedLogHigh',
    'shop is keeping 2kiB of log for capture.',
  ],
  [{ ...STUCK, 'apply_queue_running{map="m"}': '0x60' }, 'QrelayQueueStopped', 'm is stopped.'],
  [
    { 'capture_subscriptions_out_of_sync{map="m"}': '2x60' },
    'QrelayOutOfSync',
    'm has tables whose changes are not all in the log: 2.',
  ],
  [{ 'capture_queue_held_up{map="m"}': '1x60' }, 'QrelayQueueHeldUp', 'The destination of m is not taking messages.'],
  [STUCK, 'QrelayLagHigh', 'm is 25m 0s behind.'],
  [
    { 'capture_queue_depth{map="m"}': '200000+2000x60' },
    'QrelayBacklogGrowing',
    'The queue of m holds 250k messages, and is growing.',
  ],
  [{ 'apply_open_exceptions{map="m"}': '3x60' }, 'QrelayOpenExceptions', 'm has changes that were not applied: 3.'],
  [{ 'apply_subscriptions{map="m",state="stopped"}': '1x60' }, 'QrelaySubscriptionStopped', 'm has stopped tables: 1.'],
  [
    { 'conflicts_oldest_unsettled_seconds{map="m"}': '0+60x60' },
    'QrelayConflictsUnsettled',
    'm has a conflict whose row has gone uncompared for 25m 0s.',
  ],
  [
    Object.fromEntries(Object.keys(HEALTHY).map((series) => [series, '_x60'])),
    'QrelayAbsent',
    'No capture or apply is being scraped, so no other alert can be trusted.',
  ],
];

test('each alert has a case here and an entry in the runbook', () => {
  const names = rules.map(({ alert }) => alert).sort();
  expect(CASES.flatMap(([, alert]) => alert ?? []).sort()).toEqual(names);
  expect(
    readText('docs/monitoring.md')
      .match(/(?<=^### )Qrelay\w+/gm)
      .sort(),
  ).toEqual(names);
  for (const { alert, annotations } of rules)
    expect(annotations.runbook_url).toBe(`docs/monitoring.md#${alert.toLowerCase()}`);
});

test('each fault fires its own alert and no other; health, a takeover and a short spike fire none', async (context) => {
  needs(context, 'promtool');
  const tests = CASES.map(([changes, firing, summary]) => ({
    interval: '1m',
    input_series: Object.entries({ ...HEALTHY, ...changes }).map(([series, values]) => ({
      series: `qrelay_${series.replace('{', '{job="qrelay",')}`,
      values,
    })),
    alert_rule_test: rules.map(({ alert, labels, annotations }) => {
      const subject = alert === 'QrelayAbsent' ? {} : summary?.includes('shop') ? { source: 'shop' } : { map: 'm' };
      const expected = { exp_labels: { ...labels, ...subject }, exp_annotations: { ...annotations, summary } };
      return { eval_time: '25m', alertname: alert, exp_alerts: alert === firing ? [expected] : [] };
    }),
  }));
  expect(await run('promtool', ['check', 'rules', RULES])).toContain(`${rules.length} rules found`);
  expect(await promtool(['test', 'rules'], { rule_files: [inProject(RULES)], tests })).toContain('SUCCESS');
});

test("the dashboard's queries are valid", async (context) => {
  needs(context, 'promtool');
  const { panels } = JSON.parse(readText('helm/qrelay/monitoring/dashboard.json'));
  const queries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '5m')));
  const groups = [{ name: 'dashboard', rules: queries.map((expr, i) => ({ record: `query_${i}`, expr })) }];
  expect(await promtool(['check', 'rules'], { groups })).toContain(`${queries.length} rules found`);
});
