import { type Options, Select } from '../../components/select.tsx';
import { label } from '../../data/format.ts';
import { useMapStatus } from '../../data/installation.ts';
import { useQuery } from '../../data/use-query.ts';
import { REASONS } from './reasons.ts';

const labelled = (...words: string[]): Options => words.map((word) => [word, label(word)]);

export function ExceptionFilters({ map }: { map: string }) {
  const [query, setQuery] = useQuery();
  const tables: Options = useMapStatus(map)?.subscriptions.map(({ name }) => [name, name]) ?? [];
  const filters: [key: string, name: string, Options][] = [
    [
      'status',
      'Status',
      [['', 'Open'], ...labelled('forced', 'overruled', 'retried', 'dismissed'), ['all', 'Any status']],
    ],
    ['subscription', 'Table', [['', 'Any table'], ...tables]],
    [
      'reason',
      'Reason',
      [['', 'Any reason'], ...Object.entries(REASONS).map(([code, [name]]) => [code, name] as const)],
    ],
    [
      'operation',
      'Operation',
      [['', 'Any operation'], ...labelled('INSERT', 'UPDATE', 'KEY UPDATE', 'DELETE', 'TRUNCATE')],
    ],
    [
      'hours',
      'Period',
      [
        ['', 'Any time'],
        ['1', 'Last hour'],
        ['24', 'Last day'],
        ['168', 'Last week'],
      ],
    ],
  ];
  return (
    <div class="row filters">
      {filters.map(([key, name, options]) => (
        <Select
          key={key}
          label={name}
          value={query[key]}
          options={options}
          onChange={(value) => setQuery({ [key]: value, id: undefined })}
        />
      ))}
    </div>
  );
}
