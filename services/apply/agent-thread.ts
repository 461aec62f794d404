import { parentPort, workerData } from 'node:worker_threads';
import { isRefusal } from '../../libs/engines/engine.ts';
import { connectWriter } from '../../libs/engines/registry.ts';
import { messageOf } from '../../libs/model/errors.ts';
import { UnreadableMessage } from '../../libs/wire/envelope.ts';
import { Agent } from './agent.ts';
import type { AgentSettings, FromAgent, ToAgent } from './protocol.ts';
import { Turn } from './turn.ts';

const port = parentPort!;
const send = (message: FromAgent) => port.postMessage(message);

function fail(error: unknown): void {
  send({
    type: 'failed',
    message: messageOf(error),
    permanent: isRefusal(error) || error instanceof UnreadableMessage,
  });
}

async function main(settings: AgentSettings): Promise<void> {
  const agent = new Agent(await connectWriter(settings.url, { lease: settings.lease }), settings);
  let turn = new Turn();
  port.on('message', (message: ToAgent) => {
    switch (message.type) {
      case 'define':
        return agent.define(message.definitions);
      case 'start':
        return turn.start();
      case 'yield':
        return turn.yield();
      case 'oldest':
        return turn.becomeOldest(message.wary);
      case 'run':
        turn = new Turn();
        if (message.oldest) turn.becomeOldest(message.wary);
        agent
          .run(message.job, turn, (footprint) => send({ type: 'prepared', footprint }))
          .then((outcome) => send({ type: 'done', outcome }), fail);
    }
  });
  send({ type: 'connected' });
}

await main(workerData).catch(fail);
