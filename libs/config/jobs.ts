import { z } from 'zod';
import { count } from './fields.ts';

export const jobSettings = {
  jobs: z
    .strictObject({
      concurrency: count(1, 256)
        .default(8)
        .describe('Jobs that one process leads at once. With Redis, it helps with as many again'),
      chunkRows: count(100, 100_000_000).default(250_000).describe('Rows in each range of a diff'),
    })
    .prefault({})
    .describe('Loads, diffs, repairs and retries'),
};
