import { UNKNOWN } from '../data/format.ts';

const clock = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' } as const;
const local = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', ...clock });

/** In the reader's time zone, with the exact time as its title. */
export function Time({ iso }: { iso: string | null }) {
  if (!iso) return <span class="muted">{UNKNOWN}</span>;
  return (
    <time dateTime={iso} title={iso}>
      {local.format(new Date(iso))}
    </time>
  );
}
