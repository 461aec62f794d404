import type { Status } from '../../../schemas/status.ts';
import { bytes, count, lag, openExceptions, plural, sum, UNKNOWN } from '../../data/format.ts';

export function Figures({ status: { queueMaps, sources } }: { status: Status }) {
  const lags = queueMaps.flatMap(({ lagSeconds }) => lagSeconds ?? []);
  const tables = queueMaps.flatMap(({ subscriptions }) => subscriptions);
  const active = tables.filter(({ state }) => state === 'active').length;
  const unknown = queueMaps.filter(({ state }) => state === 'unknown').length;
  const caveat = unknown > 0 && `leaving out ${plural(unknown, 'queue map')} not read`;
  const unmeasured = queueMaps.length - lags.length;
  const lagNote = unmeasured > 0 ? `not known for ${plural(unmeasured, 'queue map')}` : 'from source commit to target';
  const figures = [
    ['Lag', lag(lags.length > 0 ? Math.max(...lags) : null), lagNote, '/activity'],
    [
      'Active tables',
      tables.length > 0 ? count(active) : UNKNOWN,
      caveat || `of ${count(tables.length)} subscribed`,
      '/subscriptions',
    ],
    ['Open exceptions', openExceptions(queueMaps), caveat || 'changes not applied as sent', '/exceptions'],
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
