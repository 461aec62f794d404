import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

/** A value that is not known is left out, since a stale one would look like a measurement. */
export function setOrRemove(gauge: Gauge, labels: Record<string, string>, value: number | undefined): void {
  if (value === undefined) gauge.remove(labels);
  else gauge.set(labels, value);
}

/** Declares a service's metrics, all under one prefix. */
export function metricFactory(registry: Registry, prefix: string) {
  const options = (name: string, help: string, labelNames: string[]) => ({
    name: `${prefix}_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  return {
    counter: (name: string, help: string, ...labels: string[]) => new Counter(options(name, help, labels)),
    gauge: (name: string, help: string, ...labels: string[]) => new Gauge(options(name, help, labels)),
    seconds: (name: string, help: string, ...labels: string[]) =>
      new Histogram({
        ...options(name, help, labels),
        buckets: [0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300, 3600],
      }),
  };
}
