import { Eye, ListChecks } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Preview } from '../../../schemas/subscriptions.ts';
import { Button } from '../../components/button.tsx';
import { Notice } from '../../components/notice.tsx';
import { Select } from '../../components/select.tsx';
import { path, request } from '../../data/api.ts';
import { dryRun, type Planned } from '../../data/use-plan.ts';
import { PreviewTables } from './preview-tables.tsx';
import type { Rule } from './rule-fields.ts';

interface Props {
  map: string;
  rules: Rule[];
  /** The request whose dry run checks the rules. */
  validation?: Planned;
}

/** Tries rules out, and changes nothing. */
export function RuleTrial({ map, rules, validation }: Props) {
  const [at, setAt] = useState('0');
  const [rows, setRows] = useState('10');
  const [trial, setTrial] = useState<{ of: string; busy?: string; result?: ComponentChildren }>();
  const subject = JSON.stringify([rules, at, rows]);
  // A verdict holds only for the settings that it was given.
  const { busy, result } = trial?.of === subject ? trial : { busy: undefined, result: undefined };
  const control = (name: string, work: () => Promise<ComponentChildren>) => ({
    children: name,
    busy: busy === name,
    async onClick() {
      const begun = { of: subject, busy: name };
      setTrial(begun);
      const result = await work().catch((error: Error) => <Notice tone="bad" text={error.message} />);
      setTrial((latest) => (latest === begun ? { of: subject, result } : latest));
    },
  });
  const validate = async () => {
    const { notices } = await dryRun(validation!);
    return <Notice tone="good" text={['These settings fit the source and the target.', ...notices].join('\n')} />;
  };
  const preview = async () => {
    const body = { rule: { ...rules[Number(at)], sql: undefined }, rows: Number(rows) };
    return <PreviewTables {...(await request<Preview>('POST', path`/maps/${map}/preview`, body))} />;
  };
  return (
    <>
      <div class="row">
        {validation && <Button icon={ListChecks} {...control('Validate', validate)} />}
        <Button icon={Eye} {...control('Preview', preview)} />
        <Select
          label="Rows to preview"
          value={rows}
          options={['10', '100'].map((n) => [n, `${n} rows`])}
          onChange={setRows}
        />
        {rules.length > 1 && (
          <Select
            label="Table to preview"
            value={at}
            options={rules.map(({ table }, i) => [String(i), String(table)])}
            onChange={setAt}
          />
        )}
      </div>
      {result && (
        <div class="stack" ref={reveal}>
          {result}
        </div>
      )}
    </>
  );
}

const reveal = (element: HTMLElement | null) => void element?.scrollIntoView({ block: 'nearest' });
