import { z } from 'zod';
import { count } from './fields.ts';

export const jobSettings = {
  jobs: z
    .strictObject({
      concurrency: count(1, 256).default(8),
      chunkRows: count(100, 100_000_000).default(250_000),
    })
    .prefault({}),
};
