import { z } from 'zod';
import { listAlerts } from '../../../libs/alerts/operations.ts';
import { listSchedules } from '../../../libs/schedules/operations.ts';
import { alerts, schedule } from '../schemas/alerts.ts';
import { answers } from '../schemas/common.ts';
import type { Routes } from './routes.ts';

const tags = ['Alerts and schedules'];

export const alertRoutes: Routes = async (app, { backend }) => {
  app.get('/alerts', { schema: { tags, summary: 'The alerts that are firing', response: answers(alerts) } }, () =>
    backend.read(async ({ config }) => ({ configured: config.alerts !== undefined, ...(await listAlerts(config)) })),
  );

  app.get(
    '/schedules',
    { schema: { tags, summary: 'Schedules, with their last and next runs', response: answers(z.array(schedule)) } },
    () => backend.read(listSchedules),
  );
};
