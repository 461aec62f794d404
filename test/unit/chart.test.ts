import { beforeEach, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { valuesSchema } from '../../helm/values-schema.ts';
import { parseConfig } from '../../libs/config/read-file.ts';
import { exampleValues, needs, podsOf, readText, readYaml, render, run } from '../deploy/tools.ts';

test('values.schema.json has the keys of this build (if not: npm run generate), and the chart its version', () => {
  expect(JSON.parse(readText('helm/qrelay/values.schema.json'))).toEqual(valuesSchema());
  expect(readYaml('helm/qrelay/Chart.yaml').appVersion).toBe(JSON.parse(readText('package.json')).version);
});

test('Compose accepts its file', async (context) => {
  needs(context, 'docker-compose');
  const { services } = JSON.parse(await run('docker-compose', ['config', '--format', 'json']));
  expect(Object.keys(services.capture.environment)).toEqual(['BROKER_URL', 'SHOP_URL']);
  const published = Object.values<{ ports }>(services).flatMap(({ ports = [] }) => ports);
  expect(published.map(({ host_ip }) => host_ip)).toEqual(['127.0.0.1']);
});

describe('the chart', () => {
  beforeEach((context) => needs(context, 'helm'));

  const ofKind = (manifests, wanted: string) => manifests.filter(({ kind }) => kind === wanted);
  const selects = ({ matchLabels }, { metadata }) =>
    Object.entries(matchLabels).every(([name, value]) => metadata.labels[name] === value);

  /** Each pod's command, then the variables and certificates that it gets. */
  function summary(manifests): Record<string, string> {
    const pods = Object.entries(podsOf(manifests)).map(([name, { spec }]) => {
      const [{ args, env }] = spec.containers;
      const given = [
        ...env.slice(1).map(({ name }) => name),
        ...spec.volumes.flatMap(({ secret }) => secret?.secretName ?? []),
      ];
      return [name, `${args.join(' ')}: ${given.join(' ')}`];
    });
    return Object.fromEntries(pods);
  }

  test('the example passes lint, and its parts find each other', async () => {
    await run('helm', ['lint', '--strict', 'helm/qrelay', '--values', 'helm/examples/values.yaml']);
    const manifests = await render(exampleValues());
    const pods = podsOf(manifests);
    const chosen = (selector) =>
      Object.keys(pods)
        .filter((name) => selects(selector, pods[name]))
        .sort();
    const hooks = manifests.flatMap(({ metadata }) => metadata.annotations?.['helm.sh/hook']?.split(',') ?? []);
    expect(new Set(hooks)).toEqual(new Set(['pre-install', 'pre-upgrade', 'pre-rollback', 'test']));
    for (const { metadata, spec } of [...ofKind(manifests, 'Deployment'), ...ofKind(manifests, 'NetworkPolicy')])
      expect(chosen(spec.selector ?? spec.podSelector)).toEqual([metadata.name.replace('prod-qrelay-', '')]);
    expect(ofKind(manifests, 'PodDisruptionBudget').flatMap(({ spec }) => chosen(spec.selector))).toEqual([
      'apply-shop-to-ods',
      'capture-shop',
    ]);

    const services = ofKind(manifests, 'Service');
    const { name } = ofKind(manifests, 'Ingress')[0].spec.rules[0].http.paths[0].backend.service;
    expect(chosen({ matchLabels: services.find(({ metadata }) => metadata.name === name).spec.selector })).toEqual([
      'admin',
    ]);
    const scraped = services.filter((service) =>
      selects(ofKind(manifests, 'ServiceMonitor')[0].spec.selector, service),
    );
    expect(scraped.map(({ metadata }) => metadata.name)).toEqual(['prod-qrelay-metrics']);
    const rules = readText('helm/qrelay/monitoring/rules.yaml').replaceAll(
      'job!=""',
      'namespace="data",job="prod-qrelay-metrics"',
    );
    expect(ofKind(manifests, 'PrometheusRule')[0].spec).toEqual(parse(rules));
    expect(manifests.find(({ data }) => data?.['qrelay.json']).data['qrelay.json']).toBe(
      readText('helm/qrelay/monitoring/dashboard.json'),
    );

    for (const { spec } of Object.values(pods)) {
      expect(spec).toMatchObject({ enableServiceLinks: false, securityContext: { runAsNonRoot: true } });
      expect(spec.containers[0].securityContext).toMatchObject({ readOnlyRootFilesystem: true });
    }
  });

  const map = (source: string, target: string) => ({ source, target, subscriptions: [{ table: '*.*' }] });
  const secrets = (names: string) =>
    Object.fromEntries(names.split(' ').map((name) => [name, { name: 'urls', key: name }]));
  const simple = {
    config: { broker: '${MQ}', databases: { a: '${A}', b: '${B}' }, queueMaps: { m: map('a', 'b') } },
    secrets: secrets('A B MQ'),
  };
  const withConfig = (config: object) => ({ ...simple, config: { ...simple.config, ...config } });

  test('each pod gets the Secrets that it needs and no others, whatever things are called', async () => {
    const long = `_${'Long'.repeat(20)}_`;
    const values = {
      config: {
        broker: 'amqp://qrelay:${MQ}@rabbitmq',
        redis: '${REDIS}',
        retainedLogWarningMb: 10_000_000,
        databases: { a: '${A}', b: { url: '${B}' }, c: '${C}', unused: '${UNUSED}' },
        queueMaps: { a_b: { ...map('a', 'b'), agents: '${AGENTS}' }, 'a-b': map('a', 'b'), [long]: map('b', 'c') },
        publications: { events: { source: 'c', format: 'json', kafka: '${KAFKA}', tables: [{ table: '*.*' }] } },
        alerts: {
          webhook: [{ url: '${HOOK}' }],
          email: { smtp: '${SMTP}', from: 'a@example.com', to: 'b@example.com' },
        },
        admin: { users: { ana: { password: '${ANA}' } } },
      },
      secrets: secrets('A B C MQ REDIS KAFKA HOOK SMTP ANA QRELAY_VIEWER_TOKEN'),
      variables: { AGENTS: '8' },
      certificates: { 'b-ca': ['b'] },
      apply: {
        overrides: {
          a_b: { replicas: 0, resources: { limits: { memory: '9Gi' } }, spill: { storageClassName: 'fast' } },
        },
      },
    };
    const manifests = await render(values);
    expect(summary(manifests)).toEqual({
      'capture-a': 'capture --database a: A AGENTS MQ',
      'capture-b': 'capture --database b: AGENTS B MQ b-ca',
      'capture-c': 'capture --database c: AGENTS C KAFKA MQ',
      'apply-a-b': 'apply --map a_b: AGENTS B MQ b-ca',
      'apply-a-b-d44362': 'apply --map a-b: AGENTS B MQ b-ca',
      'apply--longlonglonglong-e36943': `apply --map ${long}: AGENTS C MQ`,
      jobs: 'jobs: A AGENTS B C HOOK MQ REDIS SMTP b-ca',
      admin: 'admin: A AGENTS ANA B C MQ QRELAY_VIEWER_TOKEN REDIS b-ca',
      setup: 'setup: A AGENTS B C KAFKA MQ b-ca',
      test: 'wait --timeout 240: A AGENTS B C MQ b-ca',
    });
    const text = manifests.find(({ data }) => data).data['qrelay.yaml'];
    expect(parse(text)).toEqual(values.config);
    expect(parseConfig(text, 'qrelay.yaml', values.variables).queueMaps).toHaveLength(3);
    const { replicas, template } = manifests.find(({ metadata }) => metadata.name === 'prod-qrelay-apply-a-b').spec;
    expect(replicas).toBe(0);
    expect(template.spec.containers[0].resources).toMatchObject({
      limits: { memory: '9Gi' },
      requests: { cpu: '250m' },
    });
    expect(template.spec.volumes[1].ephemeral.volumeClaimTemplate.spec.storageClassName).toBe('fast');
  });

  test('a release may hold one side, or with no broker one process, and a new configuration restarts it', async () => {
    const source = await render({ ...simple, side: 'source', secrets: secrets('A MQ') });
    expect(summary(source)).toEqual({
      'capture-a': 'capture --database a: A MQ',
      setup: 'setup --side source: A MQ',
      test: 'setup --dry-run --side source: A MQ',
    });
    expect(summary(await render({ ...simple, side: 'target', secrets: secrets('B MQ') }))).toEqual({
      'apply-m': 'apply --map m: B MQ',
      setup: 'setup --side target: B MQ',
      test: 'setup --dry-run --side target: B MQ',
    });
    const embedded = await render(withConfig({ broker: undefined }));
    expect(summary(embedded)).toEqual({ run: 'run: A B', test: 'wait --timeout 240: A B' });
    expect(podsOf(embedded).run.metadata.annotations).not.toEqual(podsOf(source)['capture-a'].metadata.annotations);
  });

  test('a group gets an apply for each direction; only what reads a source gets maskKey; exits lie beside the file', async () => {
    const subscriptions = [{ table: 't', mask: { password: 'hash', token: null }, rename: { note: null } }];
    const module = 'export const row = (row) => ({ ...row, a: `${row.a} {{ "<é>" }}` });\r\n';
    const values = {
      config: {
        broker: '${MQ}',
        redis: '${REDIS}',
        maskKey: '${KEY}',
        exits: { tidy: './exits/tidy.mjs' },
        databases: { a: '${A}', b: '${B}', c: '${C}', d: '${D}', left: '${LEFT}' },
        peers: { p: { nodes: { a: 1, b: 2, c: 3 }, subscriptions: [{ table: 't' }] } },
        bidirectional: { two: { nodes: ['a', 'd'], winner: 'a', subscriptions: [{ table: 'u' }] } },
        queueMaps: { m: { source: 'b', target: 'd', subscriptions } },
      },
      secrets: secrets('A B C D LEFT MQ REDIS KEY'),
      exitFiles: { 'exits/tidy.mjs': module },
      setup: { prune: true },
      apply: { overrides: { p_c_to_a: { replicas: 2 } } },
    };
    const manifests = await render(values);
    const { queueMaps } = parseConfig(JSON.stringify(values.config), 'qrelay.yaml', {});
    const applies = queueMaps.map(({ name, target }) => `apply --map ${name}: ${target.toUpperCase()} MQ`);
    expect(applies).toHaveLength(9);
    expect(Object.values(summary(manifests)).sort()).toEqual(
      [
        ...applies,
        ...[...'abcd'].map((node) => `capture --database ${node}: ${node.toUpperCase()} KEY MQ`),
        'jobs: A B C D KEY MQ REDIS',
        'admin: A B C D KEY MQ REDIS',
        'setup --prune: A B C D KEY LEFT MQ',
        'wait --timeout 240: A B C D KEY MQ',
      ].sort(),
    );
    for (const { spec } of Object.values(podsOf(manifests))) {
      const { name, items } = spec.volumes[0].configMap;
      const { data } = ofKind(manifests, 'ConfigMap').find(({ metadata }) => metadata.name === name);
      const files = Object.fromEntries(items.map(({ key, path }) => [path, data[key]]));
      expect([parse(files['qrelay.yaml']), files['exits/tidy.mjs']]).toEqual([values.config, module]);
    }
  });

  const pair = withConfig({ queueMaps: { m: map('a', 'b'), back: map('b', 'a') } });

  test.for([
    ['two-way maps with no jobs', { ...pair, jobs: { enabled: false } }, /Enable jobs/],
    ['one side of two-way maps', { ...pair, side: 'source' }, /Set side to both/],
    ['a maskKey in the open', withConfig({ maskKey: 'sixteen characters' }), /readable in a ConfigMap/],
    ['an exit with no file', withConfig({ exits: { tidy: 'tidy.mjs' } }), /under exitFiles/],
    [
      'unknown keys',
      { ...withConfig({ queueMaps: { m: { ...map('a', 'b'), agent: 2 } } }), apply: { replica: 2 } },
      /(?=.*\bagent\b)(?=.*\breplica\b)/s,
    ],
    ['a missing Secret', { ...simple, secrets: secrets('A MQ') }, /names \$\{B\}.*under secrets/],
    ['a password in the open', withConfig({ broker: 'amqp://u:s3cret@rabbitmq' }), /readable in a ConfigMap/],
    [
      'files that die with their pod',
      withConfig({ publications: { p: { source: 'a', files: '/tmp/out', tables: [] } } }),
      /persistent volume/,
    ],
    ['replicas with a token each', { ...simple, admin: { replicas: 2 } }, /QRELAY_ADMIN_TOKEN/],
  ] as const)('refuses %s', async ([, values, reason]) => {
    await expect(render(values)).rejects.toThrow(reason);
  });
});
