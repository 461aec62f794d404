import { fileURLToPath } from 'node:url';

export const FIXTURES = fileURLToPath(new URL('versions', import.meta.url));
export const QUEUE = 'qrelay.recorded';
export const TABLES = ['orders', 'visits', 'paused'];

export const CONFIG = {
  broker: '${BROKER_URL}',
  databases: { from: '${SOURCE_URL}', to: '${TARGET_URL}' },
  queueMaps: { recorded: { source: 'from', target: 'to', maxMessageKb: 1, subscriptions: [{ table: 'public.*' }] } },
};
