import type { Stop } from '../../libs/control/receive-queues.ts';

export class QueueStopped extends Error {
  constructor(readonly stop: Stop) {
    super(stop.reason);
  }
}
