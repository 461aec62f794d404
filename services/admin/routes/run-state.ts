import { z } from 'zod';
import type { Connections } from '../../../libs/control/connections.ts';
import type { Named } from '../../../libs/control/lookup.ts';
import { requirePublication, setPublicationRunning } from '../../../libs/operations/publications.ts';
import { requestSnapshot, startRefresh } from '../../../libs/operations/refresh.ts';
import { pause, resume, start, stop } from '../../../libs/operations/run-state.ts';
import { findInMap } from '../../../libs/operations/subscriptions.ts';
import { answers, givenName, inMap, optionalBody, outcome } from '../schemas/common.ts';
import type { Routes } from './routes.ts';

const tags = ['Run state'];
const response = answers(outcome);

const OF_MAPS_AND_TABLES = [
  ['start', 'Go on with a queue map or one of its subscriptions', start],
  ['stop', 'Stop a queue map or one of its subscriptions; changes are kept', stop],
  ['refresh', 'Empty the target tables of a queue map or a subscription, and load them again', refresh],
] as const;

const OF_MAPS = [
  ['pause', 'Pause a queue map', pause],
  ['resume', 'Go on with a paused queue map', resume],
] as const;

export const runStateRoutes: Routes = async (app, { backend }) => {
  const body = optionalBody({ subscription: givenName.optional() });
  for (const [action, summary, act] of OF_MAPS_AND_TABLES) {
    app.post(`/maps/:map/${action}`, { schema: { tags, summary, params: inMap, body, response } }, (request) => {
      const map = backend.map(request.params.map);
      const { subscription } = request.body;
      return backend.change(request, { action, sender: map.name, part: subscription }, async (connections) => ({
        message: await act(connections, await findInMap(connections, map, subscription)),
      }));
    });
  }

  for (const [action, summary, act] of OF_MAPS) {
    app.post(
      `/maps/:map/${action}`,
      { schema: { tags, summary, params: inMap, body: optionalBody({}), response } },
      (request) => {
        const map = backend.map(request.params.map);
        return backend.change(request, { action, sender: map.name }, async (connections) => ({
          message: await act(connections, map),
        }));
      },
    );
  }

  const params = z.object({ name: givenName });
  for (const action of ['start', 'stop']) {
    const summary = `${action === 'start' ? 'Go on with' : 'Stop'} a publication`;
    app.post(`/publications/:name/${action}`, { schema: { tags, summary, params, response } }, (request) => {
      const publication = requirePublication(backend.config, request.params.name);
      return backend.change(request, { action, sender: publication.name }, async (connections) => ({
        message: await setPublicationRunning(connections, publication, action === 'start'),
      }));
    });
  }

  app.post(
    '/publications/:name/refresh',
    { schema: { tags, summary: 'Publish a snapshot', params, response } },
    (request) => {
      const { name } = requirePublication(backend.config, request.params.name);
      return backend.change(request, { action: 'refresh', sender: name }, async (connections) => {
        await requestSnapshot(connections, name);
        return { message: `${name} will publish a snapshot.` };
      });
    },
  );
};

async function refresh(connections: Connections, named: Named): Promise<string> {
  await startRefresh(connections, named);
  return `${(named.subscription ?? named.map).name} is being loaded again.`;
}
