import { Database, RotateCw } from 'lucide-preact';
import { useEffect, useState } from 'preact/hooks';
import type { ConnectionTest } from '../../../schemas/status.ts';
import { Button } from '../../components/button.tsx';
import { Notice } from '../../components/notice.tsx';
import { path, request } from '../../data/api.ts';
import { duration, plural } from '../../data/format.ts';
import { type QueueMap, useInstallation } from '../../data/installation.ts';
import { Stop } from '../overview/stop.tsx';
import { type Moves, Step } from './step.tsx';

const test = (database: string) =>
  request<ConnectionTest>('POST', path`/databases/${database}/test`).catch(
    (error: Error): ConnectionTest => ({ reachable: false, problem: error.message }),
  );

export function ConnectionStep({ map, next }: Moves & { map: QueueMap }) {
  const { databases } = useInstallation().topology;
  const [results, setResults] = useState<ConnectionTest[]>();
  const testBoth = () => {
    setResults(undefined);
    void Promise.all([map.source, map.target].map(test)).then(setResults);
  };
  useEffect(testBoth, []);
  return (
    <Step
      title="Test the connections"
      note="Databases and queue maps come from the configuration file."
      actions={
        <Button icon={RotateCw} busy={!results} onClick={testBoth}>
          Test again
        </Button>
      }
      ready={results?.every(({ reachable }) => reachable) ?? false}
      next={next}
    >
      <div class="card-body pair">
        {Object.entries({ Source: map.source, Target: map.target }).map(([side, name], i) => {
          const result = results?.[i];
          return (
            <div class="field" key={side}>
              <span>{side}</span>
              <Stop icon={Database} name={name} note={databases.find((one) => one.name === name)?.place ?? ''} />
              {!result ? (
                <Notice tone="info" text="Connecting…" />
              ) : result.reachable ? (
                <Notice
                  tone="good"
                  text={`Connected in ${duration(result.connectMs)}. It has ${plural(result.tables, 'table')}.`}
                />
              ) : (
                <Notice tone="bad" text={result.problem} />
              )}
            </div>
          );
        })}
      </div>
    </Step>
  );
}
