import { z } from 'zod';
import { readActivity, readHotTables } from '../../../libs/operations/activity.ts';
import { readStatus } from '../../../libs/operations/status.ts';
import { describeTopology, testConnection } from '../../../libs/operations/topology.ts';
import { activity, hotTable } from '../schemas/activity.ts';
import { answers, givenName, inMap } from '../schemas/common.ts';
import { connectionTest, status, topology } from '../schemas/status.ts';
import type { Routes } from './routes.ts';

const tags = ['Status'];
const lately = {
  tags,
  params: inMap,
  querystring: z.strictObject({ minutes: z.coerce.number().int().min(1).max(1440).default(15) }),
};

export const statusRoutes: Routes = async (app, { backend }) => {
  app.get('/status', { schema: { tags, summary: 'States, lag and problems', response: answers(status) } }, () =>
    backend.read(readStatus),
  );

  app.get('/topology', { schema: { tags, summary: 'What is configured', response: answers(topology) } }, () =>
    describeTopology(backend.config),
  );

  app.get(
    '/maps/:map/activity',
    { schema: { ...lately, summary: 'Throughput, latency and depth over time', response: answers(activity) } },
    ({ params, query }) =>
      backend.read((connections) => readActivity(connections, backend.map(params.map), query.minutes)),
  );

  app.get(
    '/maps/:map/hot-tables',
    { schema: { ...lately, summary: 'The tables with the most changes', response: answers(z.array(hotTable)) } },
    ({ params, query }) =>
      backend.read((connections) => readHotTables(connections, backend.map(params.map), query.minutes)),
  );

  app.post(
    '/databases/:name/test',
    {
      schema: {
        tags,
        summary: 'Connect to a database that the configuration names',
        params: z.object({ name: givenName }),
        response: answers(connectionTest),
      },
    },
    ({ params }) => backend.alone((connections) => testConnection(connections, params.name)),
  );
};
