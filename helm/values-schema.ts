import { z } from 'zod';
import { fileSettings, type JsonSchema, type Setting, withParts } from '../tools/file-schema.ts';

// The source of qrelay/values.schema.json. `npm run generate` writes it, and a test says when it is out of date.

/** Only the keys: values are for `setup` to check, whose errors say what to write instead. */
function keysOf(setting: Setting, key?: string): JsonSchema {
  // Helm reads an unquoted 02000 as octal, which would name another state.
  if (key === 'okSqlStates') return { items: { anyOf: [{ type: 'string' }, { type: 'integer', minimum: 10_000 }] } };
  const { properties, additionalProperties, items, anyOf = [] } = withParts(setting, keysOf);
  const choices = anyOf.filter((choice) => Object.keys(choice).length > 0);
  if (choices.length > 0) return { anyOf: choices };
  if (items) return { items };
  if (properties) return { properties, additionalProperties: false };
  return additionalProperties ? { additionalProperties } : {};
}

const some = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();
const text = z.string();
const filled = z.string().min(1);
const texts = z.record(z.string(), text);
/** Kubernetes checks these itself. */
const theirs = z.looseObject({});
const quantities = z.record(z.string(), z.union([text, z.number()]));
const seconds = z.int().min(1).max(86_400);
const enabled = z.boolean();
const variable = z.string().regex(/^\w+$/);
const secretName = z.string().regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/);

const pod = {
  logLevel: z.enum(['debug', 'info', 'warn', 'error']),
  resources: some({ requests: quantities, limits: quantities }),
  podSecurityContext: theirs,
  securityContext: theirs,
  spill: some({ size: z.string().regex(/^\d+[KMGT]i$/), storageClassName: text }),
  serviceAccountName: text,
  priorityClassName: text,
  annotations: texts,
  labels: texts,
  nodeSelector: texts,
  tolerations: z.array(theirs),
  affinity: theirs,
  topologySpreadConstraints: z.array(theirs),
  extraEnv: z.array(theirs),
  extraVolumes: z.array(theirs),
  extraVolumeMounts: z.array(z.looseObject({ name: filled, mountPath: filled })),
};
const service = { ...pod, replicas: z.int().min(0).max(100) };
const several = some({ ...service, overrides: z.record(z.string(), some(service)) });
const optional = some({ ...service, enabled: z.union([enabled, z.literal('auto')]) });

const values = some({
  image: some({
    repository: filled,
    tag: text,
    digest: z.string().regex(/^(sha256:[0-9a-f]{64})?$/),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    pullSecrets: z.array(secretName),
  }),
  secrets: z.record(variable, z.strictObject({ name: secretName, key: filled })),
  variables: z.record(variable, filled),
  certificates: z.record(secretName, z.array(filled).min(1)),
  exitFiles: z.record(z.string().regex(/^(\w[\w.-]*\/)*\w[\w.-]*\.([cm]?js|json)$/), filled),
  side: z.enum(['both', 'source', 'target']),
  pods: some(pod),
  setup: some({ ...pod, enabled, prune: z.boolean(), timeoutSeconds: seconds }),
  capture: several,
  apply: several,
  jobs: optional,
  admin: optional,
  test: some({ ...pod, timeoutSeconds: seconds }),
  service: some({
    type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer']),
    port: z.int().min(1).max(65_535),
    annotations: texts,
  }),
  ingress: some({ enabled, className: text, host: text, tlsSecretName: text, annotations: texts }),
  podDisruptionBudget: some({ enabled }),
  networkPolicy: some({ enabled, consoleFrom: z.array(theirs), metricsFrom: z.array(theirs), egress: z.array(theirs) }),
  serviceMonitor: some({ enabled, interval: z.string().regex(/^\d+[sm]$/), labels: texts }),
  prometheusRule: some({ enabled, labels: texts, runbookUrl: z.string().regex(/^\S+$/) }),
  dashboard: some({ enabled, labels: texts }),
  // Helm adds it when this is another chart's dependency.
  global: theirs,
});

export function valuesSchema(): JsonSchema {
  const schema = z.toJSONSchema(values, { target: 'draft-7', reused: 'ref' });
  const config = keysOf(fileSettings());
  return { ...schema, properties: { config: { type: 'object', ...config }, ...schema.properties } };
}
