import { z } from 'zod';
import {
  dismiss,
  type Exception,
  findException,
  pageExceptions,
  startRetry,
} from '../../../libs/operations/exceptions.ts';
import { answers, inMap, outcome, paging } from '../schemas/common.ts';
import { exception, exceptionChoice, exceptionFilter, exceptionId, exceptionPage } from '../schemas/exceptions.ts';
import { jobOutcome } from '../schemas/jobs.ts';
import type { Routes } from './routes.ts';

const tags = ['Exceptions'];
const settling = { tags, params: inMap, body: exceptionChoice };

export const exceptionRoutes: Routes = async (app, { backend }) => {
  app.get(
    '/maps/:map/exceptions',
    {
      schema: {
        tags,
        summary: 'Exceptions, newest first, without their rows',
        params: inMap,
        querystring: z.strictObject({
          ...exceptionFilter,
          openOnly: z.stringbool().optional().describe('Those that are open or blocking'),
          ...paging,
        }),
        response: answers(exceptionPage),
      },
    },
    async ({ params, query: { limit, cursor, ...filter } }) => {
      const page = await backend.read((connections) =>
        pageExceptions(connections, { ...filter, ...params }, { limit, cursor }),
      );
      return { ...page, items: page.items.map(withIsoTimes) };
    },
  );

  app.get(
    '/maps/:map/exceptions/:id',
    {
      schema: {
        tags,
        summary: 'One exception, with its rows',
        params: inMap.extend({ id: exceptionId }),
        response: answers(exception),
      },
    },
    ({ params }) => backend.read((connections) => findException(connections, params.id, params.map)).then(withIsoTimes),
  );

  app.post(
    '/maps/:map/exceptions/retry',
    { schema: { ...settling, summary: 'Start a job that retries open exceptions', response: answers(jobOutcome) } },
    (request) => {
      const { body, params } = request;
      return backend.startJob(
        request,
        { action: 'retry exceptions', sender: params.map, parameters: body },
        async (connections) => (await startRetry(connections, selectionOf(params.map, body)))[0],
      );
    },
  );

  app.post(
    '/maps/:map/exceptions/dismiss',
    { schema: { ...settling, summary: 'Close open exceptions, changing no row', response: answers(outcome) } },
    (request) => {
      const { body, params } = request;
      return backend.change(
        request,
        { action: 'dismiss exceptions', sender: params.map, parameters: body },
        async (connections) => {
          const count = await dismiss(connections, selectionOf(params.map, body));
          return { message: `Dismissed ${count} ${count === 1 ? 'exception' : 'exceptions'}.` };
        },
      );
    },
  );
};

/** Databases give them in UTC, but as SQL writes them. */
function withIsoTimes(exception: Exception): Exception {
  const iso = (time: string) => `${time.replace(' ', 'T').replace(/ ?\+00(:00)?$/, '')}Z`;
  return { ...exception, time: iso(exception.time), commitTime: exception.commitTime && iso(exception.commitTime) };
}

function selectionOf(map: string, choice: z.infer<typeof exceptionChoice>) {
  if ('ids' in choice) return { map, ...choice };
  const { all: _all, ...filter } = choice;
  return { map, ...filter };
}
