import { label } from '../data/format.ts';

const STATES = {
  good: ['active', 'running', 'done', 'same', 'repaired', 'retried', 'succeeded', 'insert', 'sent'],
  info: [
    'loading',
    'draining',
    'external-load',
    'snapshot',
    'queued',
    'begun',
    'forced',
    'overruled',
    'update',
    'working',
  ],
  warn: ['open', 'paused', 'held', 'unknown', 'warning', 'different', 'incomplete', 'not-compared', 'missed'],
  bad: ['stopped', 'down', 'out-of-sync', 'blocking', 'failed', 'error', 'delete', 'truncate'],
};

export function toneOf(state: string): string {
  return Object.entries(STATES).find(([, states]) => states.includes(state.toLowerCase()))?.[0] ?? 'plain';
}

export function Badge({ state }: { state: string }) {
  return <span class={`badge ${toneOf(state)}`}>{label(state)}</span>;
}
