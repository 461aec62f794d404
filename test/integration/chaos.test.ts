import { expect, test } from 'vitest';
import { runChaos } from '../chaos/run.ts';
import { findRabbit } from '../servers/rabbitmq.ts';

test('a short chaos run finds no violation, and finds one once the checkpoint is broken', { timeout: 500_000 }, async ({
  skip,
}) => {
  if (!findRabbit()) skip("it needs RabbitMQ's programs on this machine");
  const { log, ...result } = await runChaos({ seed: 1, faults: 12, brokerNodes: 1, breakCheckpoint: true });
  expect(result, log).toMatchObject({
    total: 12,
    violations: [],
    afterBreaking: expect.arrayContaining([expect.stringMatching(/lacks \d+ transactions/)]),
  });
});
