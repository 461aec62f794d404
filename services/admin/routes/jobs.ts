import { z } from 'zod';
import { listDifferences, startDiff } from '../../../libs/operations/diff.ts';
import { cancelJob, findJob, listJobs, retryJob } from '../../../libs/operations/jobs.ts';
import { findInMap } from '../../../libs/operations/subscriptions.ts';
import { answers, givenName, inMap, optionalBody, outcome, paging } from '../schemas/common.ts';
import { differencePage, job, jobOutcome } from '../schemas/jobs.ts';
import type { Routes } from './routes.ts';

const tags = ['Diffs and jobs'];
const params = z.object({ id: z.string().regex(/^\w{1,64}$/, 'not the id of a job') });

export const jobRoutes: Routes = async (app, { backend }) => {
  const find = (id: string) => backend.read((connections) => findJob(connections, id));

  app.post(
    '/maps/:map/diffs',
    {
      schema: {
        tags,
        summary: 'Start a job that compares source and target, and may repair the target',
        params: inMap,
        body: optionalBody({ subscription: givenName.optional(), repair: z.boolean().default(false) }),
        response: answers(jobOutcome),
      },
    },
    (request) => {
      const { subscription, repair } = request.body;
      const map = backend.map(request.params.map);
      return backend.startJob(
        request,
        { action: repair ? 'repair' : 'diff', sender: map.name, part: subscription },
        async (connections) => startDiff(connections, await findInMap(connections, map, subscription), { repair }),
      );
    },
  );

  app.get(
    '/maps/:map/jobs',
    {
      schema: {
        tags,
        summary: 'Loads, diffs and retries, newest first',
        params: inMap,
        querystring: z.strictObject({ limit: paging.limit }),
        response: answers(z.array(job)),
      },
    },
    ({ params, query }) => backend.read((connections) => listJobs(connections, params, query.limit)),
  );

  app.get('/jobs/:id', { schema: { tags, summary: 'One job', params, response: answers(job) } }, ({ params }) =>
    find(params.id),
  );

  app.get(
    '/jobs/:id/differences',
    {
      schema: {
        tags,
        summary: 'The rows that a diff found to differ',
        params,
        querystring: z.strictObject({ subscription: givenName.optional(), ...paging }),
        response: answers(differencePage),
      },
    },
    ({ params, query }) => backend.read((connections) => listDifferences(connections, params.id, query)),
  );

  app.post(
    '/jobs/:id/cancel',
    { schema: { tags, summary: 'Cancel a job', params, response: answers(outcome) } },
    async (request) => {
      const { id, map } = await find(request.params.id);
      return backend.change(request, { action: 'cancel job', sender: map, part: id }, async (connections) => ({
        message: await cancelJob(connections, id),
      }));
    },
  );

  app.post(
    '/jobs/:id/retry',
    {
      schema: { tags, summary: 'Go on with a job that failed or was cancelled', params, response: answers(jobOutcome) },
    },
    async (request) => {
      const { id, map } = await find(request.params.id);
      return backend.startJob(request, { action: 'retry job', sender: map, part: id }, (connections) =>
        retryJob(connections, id),
      );
    },
  );
};
