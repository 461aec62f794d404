import pLimit from 'p-limit';
import { z } from 'zod';
import { openTarget } from '../../../libs/control/lookup.ts';
import { formatPosition, parsePosition } from '../../../libs/model/position.ts';
import { peek } from '../../../libs/operations/peek.ts';
import { skip } from '../../../libs/operations/run-state.ts';
import { answers, inMap, outcome } from '../schemas/common.ts';
import { queueHead } from '../schemas/queues.ts';
import type { Routes } from './routes.ts';

const tags = ['Queues'];

export const queueRoutes: Routes = async (app, { backend }) => {
  // A look holds the first messages for a moment, so a second one at the same time would miss them.
  const inTurn = pLimit(1);

  app.get(
    '/maps/:map/messages',
    {
      schema: {
        tags,
        summary: 'The next transactions, decoded. Looking takes nothing off the queue',
        params: inMap,
        querystring: z.strictObject({ limit: z.coerce.number().int().min(1).max(100).default(20) }),
        response: answers(queueHead),
      },
    },
    ({ params, query }) => {
      const map = backend.map(params.map);
      return inTurn(() =>
        backend.read(async (connections) => {
          const position = (await openTarget(connections, map)).stored.stop?.position;
          const transactions = await peek(connections, map, query.limit);
          return { stoppedAt: position === undefined ? null : formatPosition(position), transactions };
        }),
      );
    },
  );

  app.post(
    '/maps/:map/skip',
    {
      schema: {
        tags,
        summary: 'Move the transaction that stops the queue into the exceptions table, and go on',
        params: inMap,
        body: z.strictObject({ position: z.string().max(64) }),
        response: answers(outcome),
      },
    },
    (request) => {
      const map = backend.map(request.params.map);
      const position = parsePosition(request.body.position);
      return backend.change(
        request,
        { action: 'skip', sender: map.name, parameters: request.body },
        async (connections) => ({
          message: await skip(connections, map, position),
        }),
      );
    },
  );
};
