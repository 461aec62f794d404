import { z } from 'zod';
import { readAuditTrail } from '../../../libs/operations/audit.ts';
import { EVENT_LEVELS, readEvents } from '../../../libs/operations/event-log.ts';
import { answers, paging } from '../schemas/common.ts';
import { auditPage, eventPage } from '../schemas/journals.ts';
import type { Routes } from './routes.ts';

const tags = ['History'];

export const journalRoutes: Routes = async (app, { backend }) => {
  app.get(
    '/events',
    {
      schema: {
        tags,
        summary: 'The event log, newest first',
        querystring: z.strictObject({
          level: z.enum(EVENT_LEVELS).default('info').describe('The least grave'),
          ...paging,
        }),
        response: answers(eventPage),
      },
    },
    ({ query }) => backend.read((connections) => readEvents(connections, query.level, query)),
  );

  app.get(
    '/audit',
    {
      schema: {
        tags,
        summary: 'The changes asked of this API, newest first',
        querystring: z.strictObject(paging),
        response: answers(auditPage),
      },
    },
    ({ query }) => backend.read((connections) => readAuditTrail(connections, query)),
  );
};
