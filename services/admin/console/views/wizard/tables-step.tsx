import { Table2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { SourceTable } from '../../../schemas/subscriptions.ts';
import { Button } from '../../components/button.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { matches, Search } from '../../components/search.tsx';
import { Table } from '../../components/table.tsx';
import { path } from '../../data/api.ts';
import { plural } from '../../data/format.ts';
import { useResource } from '../../data/use-resource.ts';
import { type Moves, Step } from './step.tsx';

const MOST_SHOWN = 200;

/** Each source table with its target's name, which is empty for the same name. */
export type Picked = Map<string, string>;

export function TablesStep({
  map,
  picked,
  onChange,
  ...moves
}: Moves & { map: string; picked: Picked; onChange(picked: Picked): void }) {
  const tables = useResource<SourceTable[]>(path`/maps/${map}/tables`);
  const [search, setSearch] = useState('');
  const found = (tables.data ?? []).filter(({ name }) => matches(name, search));
  const shown = found.toSorted((a, b) => Number(a.owner !== null) - Number(b.owner !== null)).slice(0, MOST_SHOWN);
  const free = shown.filter(({ name, owner, note }) => !owner && !note && !picked.has(name));
  const pick = (names: string[], target = '') =>
    onChange(new Map([...picked, ...names.map((name) => [name, target] as const)]));
  const toggle = (name: string) =>
    picked.has(name) ? onChange(new Map([...picked].filter(([other]) => other !== name))) : pick([name]);
  const targetOf = ({ name, owner, note }: SourceTable) => {
    if (owner)
      return <span class="muted">Defined by {owner === 'file' ? 'the configuration file' : `the ${owner}`}</span>;
    if (!picked.has(name)) return <span class="muted">{note && `Mind that ${note}.`}</span>;
    return (
      <input
        aria-label={`Target of ${name}`}
        placeholder={name}
        value={picked.get(name)}
        onInput={(event) => pick([name], event.currentTarget.value)}
      />
    );
  };
  return (
    <Step
      title="Pick tables"
      note={`${plural(picked.size, 'table')} picked${found.length > shown.length ? `. Search to see ${found.length - shown.length} more` : ''}`}
      ready={picked.size > 0}
      actions={
        <>
          <Button disabled={free.length === 0} onClick={() => pick(free.map(({ name }) => name))}>
            Pick all
          </Button>
          <Search label="Search tables" value={search} onInput={setSearch} />
        </>
      }
      {...moves}
    >
      <Loaded from={tables}>
        {() => (
          <div class="picker">
            <Table
              rows={shown}
              keyOf={({ name }) => name}
              empty={
                <Empty icon={Table2} title="No tables">
                  The source has no such table.
                </Empty>
              }
              columns={[
                {
                  head: 'Source table',
                  cell: ({ name, owner }) => (
                    <label class="check">
                      <input
                        type="checkbox"
                        checked={picked.has(name) || owner !== null}
                        disabled={owner !== null}
                        onChange={() => toggle(name)}
                      />
                      {name}
                    </label>
                  ),
                },
                { head: 'Target table, created if missing', cell: targetOf },
              ]}
            />
          </div>
        )}
      </Loaded>
    </Step>
  );
}
