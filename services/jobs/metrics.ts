import type { Registry } from 'prom-client';
import { JOB_KINDS, type Job } from '../../libs/jobs/job.ts';
import { metricFactory } from '../../libs/runtime/metrics.ts';

export type Measure = (map: string, open: Job[]) => void;

/** They come from the control tables, so every job process reports the same. */
export function jobMetrics(registry: Registry): Measure {
  const { gauge } = metricFactory(registry, 'qrelay_jobs');
  const open = gauge('open', 'Jobs that are queued or running.', 'map', 'kind');
  const chunksLeft = gauge('chunks_left', 'Chunks of those jobs that are not done.', 'map', 'kind');
  return (map, jobs) => {
    for (const kind of JOB_KINDS) {
      const own = jobs.filter((job) => job.kind === kind);
      open.set({ map, kind }, own.length);
      chunksLeft.set(
        { map, kind },
        own.reduce((sum, { progress }) => sum + progress.chunks - progress.doneChunks, 0),
      );
    }
  };
}
