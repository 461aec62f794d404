import { Lock, Table2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Subscription } from '../../../schemas/subscriptions.ts';
import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { RunControls } from '../../components/run-controls.tsx';
import { matches, Search } from '../../components/search.tsx';
import { Table } from '../../components/table.tsx';
import { path } from '../../data/api.ts';
import { label, plural } from '../../data/format.ts';
import { useInstallation, useMapStatus } from '../../data/installation.ts';
import { LIVE_MS, useResource } from '../../data/use-resource.ts';
import { LoadProgress } from './load-progress.tsx';
import { SubscriptionDialog } from './subscription-dialog.tsx';

const MOST_SHOWN = 200;

function onConflict({ resolve, conflictAction }: Subscription['rule'], isPeer: boolean): string {
  if (isPeer) return 'Latest wins';
  if (!resolve) return label(String(conflictAction));
  const [way, of] = typeof resolve === 'string' ? [resolve, 'wins'] : Object.entries(resolve)[0]!;
  return `${label(way)} ${of}`;
}

export function SubscriptionList({ map }: { map: string }) {
  const subscriptions = useResource<Subscription[]>(path`/maps/${map}/subscriptions`, LIVE_MS);
  const isPeer = useInstallation().topology.shapes.some(({ kind, maps }) => kind === 'peers' && maps.includes(map));
  const [search, setSearch] = useState('');
  // A copy: the editor must send the version that it showed, and not one that has arrived since.
  const [opened, setOpened] = useState<Subscription>();
  const reported = useMapStatus(map)?.subscriptions ?? [];
  // Only the source knows of these.
  const drifted = new Map(reported.filter(({ state }) => state === 'out-of-sync').map((one) => [one.name, one]));
  const named = new Set(reported.map(({ name }) => name));
  const listed = subscriptions.data?.filter(({ name, tombstones }) => !tombstones || named.has(name));
  const found = (listed ?? [])
    .filter(({ name }) => matches(name, search))
    .map((subscription) => ({ ...subscription, ...drifted.get(subscription.name) }));
  // What needs attention must not be among those that are cut off.
  const shown =
    found.length <= MOST_SHOWN
      ? found
      : found.toSorted((a, b) => Number(a.state === 'active') - Number(b.state === 'active')).slice(0, MOST_SHOWN);
  return (
    <Card
      title={listed ? plural(listed.length, 'table') : 'Tables'}
      actions={<Search label="Search tables" value={search} onInput={setSearch} />}
    >
      <Loaded from={subscriptions}>
        {() => (
          <Table
            rows={shown}
            keyOf={({ name }) => name}
            empty={
              <Empty icon={Table2} title="No tables">
                {search ? 'No subscribed table has that in its name.' : 'This queue map has no subscriptions.'}
              </Empty>
            }
            columns={[
              {
                head: 'Table',
                kind: 'wide',
                cell: (row) => (
                  <>
                    <button type="button" class="link strong" onClick={() => setOpened(row)}>
                      {row.name}
                    </button>
                    {row.source !== row.name && <span class="muted"> {row.source}</span>}
                    {row.target !== row.name && <span class="muted"> → {row.target}</span>}
                    {row.rule.type !== undefined && <span class="tag beside">{String(row.rule.type)}</span>}
                    <small>{row.reason}</small>
                  </>
                ),
              },
              { head: 'State', cell: ({ state }) => <Badge state={state} /> },
              { head: 'Load', cell: (row) => <LoadProgress {...row} /> },
              { head: 'On conflict', cell: ({ rule }) => onConflict(rule, isPeer) },
              {
                head: 'Defined by',
                cell: ({ owner }) => (
                  <span class="tag">
                    {owner !== 'console' && <Lock size={11} />}
                    {owner}
                  </span>
                ),
              },
              {
                head: 'Actions',
                kind: 'actions',
                cell: ({ name, state }) => (
                  <RunControls kind="maps" name={map} subscription={name} state={state} brief />
                ),
              },
            ]}
          />
        )}
      </Loaded>
      {found.length > shown.length && (
        <footer class="card-foot muted">
          {plural(found.length - shown.length, 'more table')}. Search to find them.
        </footer>
      )}
      {opened && <SubscriptionDialog map={map} subscription={opened} onClose={() => setOpened(undefined)} />}
    </Card>
  );
}
