import { CircleStop, Pause, Play, RefreshCcw } from 'lucide-preact';
import { change, path } from '../data/api.ts';
import { Action } from './action.tsx';

interface Props {
  kind: 'maps' | 'publications';
  name: string;
  subscription?: string;
  state: string;
  /** Icons only, for a table's row. */
  brief?: boolean;
}

export function RunControls({ kind, name, subscription, state, brief }: Props) {
  const subject = subscription ?? name;
  const control = (verb: string) => ({
    run: () =>
      change<{ message: string }>(
        'POST',
        path`/${kind}/${name}/${verb.toLowerCase()}`,
        subscription ? { subscription } : undefined,
      ),
    ...(brief ? { kind: 'quiet' as const, label: `${verb} ${subject}` } : { children: verb }),
  });
  const stop = {
    title: `Stop ${subject}?`,
    text: 'It stays stopped across restarts. Its changes are kept, and pile up until it is started again.',
    verb: 'Stop',
  };
  const refresh = {
    title: `Refresh ${subject}?`,
    text:
      kind === 'publications'
        ? 'Every row of its tables is sent to its consumers again.'
        : `${subscription ? 'Its target table is' : 'All its target tables are'} emptied and loaded again from the source. Rows that only the target has are lost.`,
    verb: kind === 'publications' ? 'Send a snapshot' : 'Empty and load again',
  };
  const declareLoaded = {
    title: `Is ${subject} loaded?`,
    text: 'Starting it declares your own load finished, and applies the changes made since.',
    verb: 'It is loaded',
  };
  if (state === 'unknown') return null;
  return (
    <div class="row">
      {state === 'external-load' && <Action icon={Play} confirm={declareLoaded} {...control('Start')} />}
      {kind === 'maps' && !subscription && state === 'active' && <Action icon={Pause} {...control('Pause')} />}
      {state === 'stopped' || state === 'paused' ? (
        <Action key="start" icon={Play} {...control(state === 'paused' ? 'Resume' : 'Start')} />
      ) : (
        <Action key="stop" icon={CircleStop} confirm={stop} {...control('Stop')} />
      )}
      <Action icon={RefreshCcw} confirm={refresh} {...control('Refresh')} />
    </div>
  );
}
