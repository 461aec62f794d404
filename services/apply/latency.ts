export const STAGES = ['capture', 'queue', 'apply'] as const;

export type Latency = Record<(typeof STAGES)[number], number>;

/**
 * Splits the time from a source's commit to the target's. The times are in milliseconds, and come from three clocks,
 * so each is kept between its neighbours: no part is negative, and the parts add up to the whole.
 */
export function splitLatency(committed: number, sent: number, received: number, applied: number): Latency {
  const start = Math.min(committed, applied);
  const arrived = Math.min(Math.max(received, start), applied);
  const left = Math.min(Math.max(sent, start), arrived);
  return { capture: left - start, queue: arrived - left, apply: applied - arrived };
}

/** The means of one interval, for the monitor table. */
export class LatencyMeans {
  private count = 0;
  private readonly sums = { capture: 0, queue: 0, apply: 0, write: 0 };

  add({ capture, queue, apply }: Latency, writeMs: number): void {
    const { sums } = this;
    this.count++;
    sums.capture += capture;
    sums.queue += queue;
    sums.apply += apply;
    sums.write += Math.min(writeMs, apply);
  }

  /** Running totals are what is rounded, so that the parts still add up. */
  columns(): Record<string, number | null> {
    const { capture, queue, apply, write } = this.sums;
    const mean = (sum: number) => Math.round(sum / this.count);
    const [sent, received, applied] = [mean(capture), mean(capture + queue), mean(capture + queue + apply)];
    const columns = {
      end2end_latency: applied,
      capture_latency: sent,
      qlatency: received - sent,
      apply_latency: applied - received,
      dbms_time: Math.min(mean(write), applied - received),
    };
    return this.count > 0 ? columns : Object.fromEntries(Object.keys(columns).map((name) => [name, null]));
  }
}
