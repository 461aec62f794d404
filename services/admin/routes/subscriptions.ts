import { z } from 'zod';
import { subscriptionSchema } from '../../../libs/config/schema.ts';
import { planAddition, planChange, planRemoval } from '../../../libs/operations/define.ts';
import { previewRule } from '../../../libs/operations/preview.ts';
import { listSourceTables, listSubscriptions } from '../../../libs/operations/subscriptions.ts';
import { answers, dryRun, givenName, inMap, planOutcome } from '../schemas/common.ts';
import { preview, sourceTable, subscription } from '../schemas/subscriptions.ts';
import type { Routes } from './routes.ts';

const tags = ['Subscriptions'];
const oneOfMap = inMap.extend({ name: givenName });
const version = z.string().max(64).describe('As it was read. If it has changed since, the answer is 409');
const existingRows = z
  .enum(['refresh', 'keep'])
  .optional()
  .describe('Needed where the change decides what the rows are: load them again, or leave them as they are');
const response = answers(planOutcome);

export const subscriptionRoutes: Routes = async (app, { backend }) => {
  app.get(
    '/maps/:map/subscriptions',
    {
      schema: {
        tags,
        summary: 'Subscriptions, with load progress',
        params: inMap,
        response: answers(z.array(subscription)),
      },
    },
    ({ params }) => backend.read((connections) => listSubscriptions(connections, backend.map(params.map))),
  );

  app.get(
    '/maps/:map/tables',
    { schema: { tags, summary: "The source's tables", params: inMap, response: answers(z.array(sourceTable)) } },
    ({ params }) => backend.read((connections) => listSourceTables(connections, backend.map(params.map))),
  );

  app.post(
    '/maps/:map/subscriptions',
    {
      schema: {
        tags,
        summary: 'Add subscriptions',
        params: inMap,
        body: z.strictObject({
          rules: z.array(subscriptionSchema).min(1).max(1000),
          replaceRows: z.boolean().default(false).describe('Empty target tables that hold rows'),
          dryRun,
        }),
        response,
      },
    },
    (request) => {
      const { dryRun, ...parameters } = request.body;
      const map = backend.map(request.params.map);
      return backend.carryOut(
        request,
        { action: 'add subscriptions', sender: map.name, parameters, dryRun },
        (connections) => planAddition(connections, map, parameters.rules, parameters.replaceRows),
      );
    },
  );

  app.post(
    '/maps/:map/preview',
    {
      schema: {
        tags,
        summary: "What a rule would make of its table's first rows; it changes nothing",
        params: inMap,
        body: z.strictObject({ rule: subscriptionSchema, rows: z.int().min(1).max(100).default(10) }),
        response: answers(preview),
      },
    },
    (request) => {
      const { rule, rows } = request.body;
      const map = backend.map(request.params.map);
      return backend.inspect(request, { action: 'preview', sender: map.name, part: rule.table }, (connections) =>
        previewRule(connections, map, rule, rows),
      );
    },
  );

  app.put(
    '/maps/:map/subscriptions/:name',
    {
      schema: {
        tags,
        summary: "Replace a subscription's rule; its tables stay the same",
        params: oneOfMap,
        body: z.strictObject({ rule: subscriptionSchema, version, existingRows, dryRun }),
        response,
      },
    },
    (request) => {
      const { rule, version, existingRows, dryRun } = request.body;
      const { map, name } = request.params;
      const parameters = { ...rule, existingRows };
      const change = { action: 'change subscription', sender: map, part: name, parameters, dryRun };
      return backend.carryOut(request, change, (connections) =>
        planChange(connections, { map: backend.map(map), name, version }, rule, existingRows),
      );
    },
  );

  app.delete(
    '/maps/:map/subscriptions/:name',
    {
      schema: {
        tags,
        summary: 'Remove a subscription; its target table stays',
        params: oneOfMap,
        querystring: z.strictObject({ version, dryRun: z.stringbool().default(false) }),
        response,
      },
    },
    (request) => {
      const { version, dryRun } = request.query;
      const { map, name } = request.params;
      return backend.carryOut(
        request,
        { action: 'remove subscription', sender: map, part: name, dryRun },
        (connections) => planRemoval(connections, { map: backend.map(map), name, version }),
      );
    },
  );
};
