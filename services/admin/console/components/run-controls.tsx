import { CircleStop, Pause, Play, RefreshCcw } from 'lucide-preact';
import { change, path } from '../data/api.ts';
import { LOOPS, useInstallation } from '../data/installation.ts';
import { Action } from './action.tsx';

interface Props {
  kind: 'maps' | 'publications';
  name: string;
  subscription?: string;
  state: string;
  /** Icons only, for a table's row. */
  brief?: boolean;
}

function refreshWords(kind: Props['kind'], group: string | undefined, isOneTable: boolean) {
  if (kind === 'publications')
    return { text: 'Every row of its tables is sent to its consumers again.', verb: 'Send a snapshot' };
  if (group === 'peers')
    return {
      text: "The source's rows are merged into the target's, and the later version of each wins. A table with delta columns is emptied first.",
      verb: 'Load again',
    };
  const loss = group
    ? 'The target takes writes too: stop those first, and let them arrive at the source, or they are lost.'
    : 'Rows that only the target has are lost.';
  return {
    text: `${isOneTable ? 'Its target table is' : 'All its target tables are'} emptied and loaded again from the source. ${loss}`,
    verb: 'Empty and load again',
  };
}

export function RunControls({ kind, name, subscription, state, brief }: Props) {
  const subject = subscription ?? name;
  const { shapes } = useInstallation().topology;
  const group = shapes.find((shape) => LOOPS.includes(shape.kind) && shape.maps.includes(name))?.kind;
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
    ...refreshWords(kind, group, subscription !== undefined),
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
