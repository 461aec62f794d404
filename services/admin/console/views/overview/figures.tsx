import type { Status } from '../../../schemas/status.ts';
import { bytes, count, lag, openExceptions, sum, UNKNOWN } from '../../data/format.ts';

export function Figures({ status: { queueMaps, sources } }: { status: Status }) {
  const lags = queueMaps.flatMap(({ lagSeconds }) => lagSeconds ?? []);
  const tables = queueMaps.flatMap(({ subscriptions }) => subscriptions);
  const active = tables.filter(({ state }) => state === 'active').length;
  const figures = [
    ['Lag', lag(lags.length > 0 ? Math.max(...lags) : null), 'from source commit to target', '/activity'],
    [
      'Active tables',
      tables.length > 0 ? count(active) : UNKNOWN,
      `of ${count(tables.length)} subscribed`,
      '/subscriptions',
    ],
    ['Open exceptions', openExceptions(queueMaps), 'changes not applied as sent', '/exceptions'],
    ['Retained log', bytes(sum(sources.map((source) => source.retainedBytes))), 'kept at the sources', '/queues'],
  ];
  return (
    <div class="figures">
      {figures.map(([name, value, note, href]) => (
        <a class="card figure" key={name} href={href}>
          <span>{name}</span>
          <strong>{value}</strong>
          <small>{note}</small>
        </a>
      ))}
    </div>
  );
}
