import type { Subscription } from '../../../schemas/subscriptions.ts';
import { Progress } from '../../components/progress.tsx';
import { compact, plural, UNKNOWN } from '../../data/format.ts';

export function LoadProgress({ name, state, loadedRows, expectedRows }: Subscription) {
  if (state !== 'loading') return <span class="muted">{loadedRows > 0 ? plural(loadedRows, 'row') : UNKNOWN}</span>;
  return (
    <>
      <Progress done={loadedRows} total={expectedRows} label={`Load of ${name}`} />
      <small>
        {expectedRows > 0 ? `${compact(loadedRows)} of about ${compact(expectedRows)} rows` : plural(loadedRows, 'row')}
      </small>
    </>
  );
}
