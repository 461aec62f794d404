import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { Scope } from './scope.ts';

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

type Labels = Record<string, string>;

/** Gauges that go with the scope that holds a lease, so that a standby does not repeat what it saw when active. */
export class LeasedGauges {
  private readonly series = new Map<Gauge, Map<string, Labels>>();

  constructor(
    private readonly scope: Scope,
    private readonly active: Gauge,
    private readonly holder: Labels,
  ) {
    scope.own(this);
    active.set(holder, 1);
  }

  /** A value that is not known is left out, since a stale one would look like a measurement. */
  set(gauge: Gauge, labels: Labels, value: number | undefined): void {
    if (this.scope.signal.aborted) return;
    if (value === undefined) gauge.remove(labels);
    else gauge.set(labels, value);
    this.series.set(gauge, (this.series.get(gauge) ?? new Map()).set(JSON.stringify(labels), labels));
  }

  /** Until they are set again. */
  clear(gauge: Gauge): void {
    for (const labels of this.series.get(gauge)?.values() ?? []) gauge.remove(labels);
    this.series.delete(gauge);
  }

  close(): void {
    this.active.set(this.holder, 0);
    for (const gauge of this.series.keys()) this.clear(gauge);
  }
}
