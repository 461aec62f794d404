import { expect } from 'vitest';
import type { Flow } from '../../support/flow.ts';

/** Each row as JSON of the source's columns, since a target may keep more, and in another order. */
export async function expectSameByName(flow: Flow, ...names: string[]): Promise<void> {
  await flow.wait();
  for (const table of names.length > 0 ? names : await flow.source.tables()) {
    const columns = await flow.source.value(
      `SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped`,
      [table],
    );
    const rows = `SELECT to_json(r)::text COLLATE "C" FROM (SELECT ${columns} FROM ${table}) r ORDER BY 1`;
    expect(await flow.target.column(rows), table).toEqual(await flow.source.column(rows));
  }
  expect(await flow.exceptions('subname, reason, sqlerrmc')).toEqual([]);
}

/** Checks that `wait` gives these reasons and no others, and runs the commands that it prints. */
export async function mendAsTold(flow: Pick<Flow, 'cli' | 'ok'>, reasons: Record<string, RegExp>): Promise<void> {
  const lines = async () => (await flow.cli('wait', '--timeout', '60')).stderr.trim().split('\n');
  // It gives up at the first that it learns of.
  await expect
    .poll(async () => (await lines()).length, { timeout: 60_000 })
    .toBeGreaterThanOrEqual(Object.keys(reasons).length);
  const found = await lines();
  expect(Object.fromEntries(found.map((line) => [/(\S+) is out of sync/.exec(line)?.[1] ?? line, line]))).toEqual(
    Object.fromEntries(Object.entries(reasons).map(([name, reason]) => [name, expect.stringMatching(reason)])),
  );
  for (const line of found) {
    const words = line.slice(line.lastIndexOf('qrelay ')).split(' ').slice(1);
    await flow.ok(...words, ...(words[0] === 'refresh' ? ['--yes'] : []));
  }
}
