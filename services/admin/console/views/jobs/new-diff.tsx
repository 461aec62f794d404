import { GitCompareArrows } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Action } from '../../components/action.tsx';
import { Select } from '../../components/select.tsx';
import { useInstallation, useMapStatus } from '../../data/installation.ts';
import { startDiff } from './start-diff.ts';

export function NewDiff({ map, onStarted }: { map: string; onStarted(id?: string): void }) {
  const [chosen, setChosen] = useState('');
  const tables = useMapStatus(map)?.subscriptions.map(({ name }) => name) ?? [];
  const subscription = tables.find((name) => name === chosen);
  if (useInstallation().user.role !== 'operator') return null;
  return (
    <>
      <Select
        label="Table to compare"
        value={subscription}
        options={[['', 'All tables'], ...tables.map((name) => [name, name] as const)]}
        onChange={setChosen}
      />
      <Action kind="primary" icon={GitCompareArrows} run={() => startDiff(map, { subscription }, onStarted)}>
        Compare
      </Action>
    </>
  );
}
