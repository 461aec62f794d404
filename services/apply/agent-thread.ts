import { parentPort, workerData } from 'node:worker_threads';
import { isRefusal } from '../../libs/engines/engine.ts';
import { connectWriter } from '../../libs/engines/registry.ts';
import { isTooLong, messageOf, UsageError } from '../../libs/model/errors.ts';
import { UnreadableMessage } from '../../libs/wire/envelope.ts';
import { Agent } from './agent.ts';
import type { AgentSettings, FromAgent, Job, ToAgent } from './protocol.ts';
import { Turn } from './turn.ts';

const port = parentPort!;
const send = (message: FromAgent, ...transfer: ArrayBuffer[]) => port.postMessage(message, transfer);

function fail(error: unknown): void {
  send({
    type: 'failed',
    message: messageOf(error),
    permanent:
      isRefusal(error) || isTooLong(error) || error instanceof UnreadableMessage || error instanceof UsageError,
  });
}

async function run(agent: Agent, job: Job, turn: Turn): Promise<void> {
  const outcome = await agent.run(job, turn, (footprint) => send({ type: 'prepared', footprint }));
  if (job.kind === 'drain') send({ type: 'done', outcome });
  else send({ type: 'done', outcome, spent: job.bytes.buffer }, job.bytes.buffer);
}

async function main(settings: AgentSettings): Promise<void> {
  const writer = await connectWriter(settings.url, { lease: settings.lease });
  const agent = new Agent(writer, settings);
  let turn = new Turn();
  port.on('message', (message: ToAgent) => {
    switch (message.type) {
      case 'define':
        return agent.define(message.definitions);
      case 'start':
        return turn.start(message.contested);
      case 'yield':
        return turn.yield();
      case 'close':
        return void writer.close().finally(() => process.exit());
      case 'oldest':
        return turn.becomeOldest(message.wary);
      case 'run':
        turn = new Turn();
        if (message.oldest) turn.becomeOldest(message.wary);
        run(agent, message.job, turn).catch(fail);
    }
  });
  send({ type: 'connected' });
}

await main(workerData).catch(fail);
