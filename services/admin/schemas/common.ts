import { z } from 'zod';

// The API's shapes. They check requests, make the OpenAPI document, and give the console its types.

export const text = z.string().nullable();
export const amount = z.number().nullable();
export const time = z.string().describe('ISO 8601, in UTC');

export const tombstones = z.boolean().describe("It carries a peer table's tombstones, which qrelay keeps for itself");

/** No engine can store or compare a NUL. */
export const givenName = z
  .string()
  .min(1)
  .max(600)
  .regex(/^[^\0]*$/, 'a name cannot hold a NUL');

export const rowValues = z
  .record(z.string(), text)
  .nullable()
  .describe('Values are text, or null for NULL. A column that was not sent is absent.');

export const inMap = z.object({ map: givenName });

export const paging = {
  limit: z.coerce.number().int().min(1).max(500).default(50),
  cursor: z.string().max(2000).optional().describe('The `next` of the page before'),
};

export const pageOf = <Item extends z.ZodType>(item: Item) => z.object({ items: z.array(item), next: text });

export const outcome = z.object({ message: z.string() });
export type Outcome = z.infer<typeof outcome>;

export const dryRun = z.boolean().default(false).describe('Only say what would be done');

export const planOutcome = outcome.extend({
  steps: z.array(z.object({ place: z.string(), summary: z.string(), sql: z.array(z.string()) })),
  notices: z.array(z.string()),
});
export type PlanOutcome = z.infer<typeof planOutcome>;

/** A body that may be left out, which Fastify gives as null. */
export const optionalBody = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((body) => body ?? {}, z.strictObject(shape));

const problem = z.object({ problem: z.string(), remedy: z.string() });

export const answers = <Body extends z.ZodType>(body: Body) => ({ 200: body, '4xx': problem, '5xx': problem });
