import { describe, expect, test } from 'vitest';
import { firstOf } from '../support/extent.ts';
import { Flow, MODES } from '../support/flow.ts';
import { chinook, pagila } from '../support/outside-data.ts';
import { until } from '../support/qrelay.ts';
import { keepWriting } from '../support/writer.ts';

const INDEXES =
  "SELECT indexdef FROM pg_indexes JOIN pg_tables USING (schemaname, tablename) WHERE schemaname = 'public' AND tablename <> 'payment_default' ORDER BY 1";
const COLUMNS = `SELECT concat_ws(' ', attrelid::regclass, attname, format_type(atttypid, atttypmod), attnotnull) FROM pg_attribute
                  WHERE attrelid = ANY ($1::regclass[]) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid::regclass::text, attnum`;

describe.each(Object.entries({ pagila, chinook }))('%s', (_name, sample) => {
  test.for(firstOf(1, MODES))('goes from an empty target to identical rows under writes: %s', async (mode, context) => {
    const flow = await Flow.create(mode);
    await sample.load(context, flow.source);
    const writer = keepWriting(flow.source, sample.work);
    await flow.start();
    if (mode === 'broker') {
      await flow.stopServices();
      flow.spawn('capture', { TARGET_URL: undefined });
      flow.spawn('apply', { SOURCE_URL: undefined });
    }
    const afterLoad = writer.count;
    await until(() => writer.count > afterLoad + 30);
    await writer.stop();

    await flow.expectSame();
    expect(afterLoad).toBeGreaterThan(1);
    expect(await flow.exceptions()).toEqual([]);
    const tables = await flow.source.tables();
    expect(await flow.target.column(COLUMNS, [tables])).toEqual(await flow.source.column(COLUMNS, [tables]));
    expect(await flow.target.column(INDEXES)).toEqual(await flow.source.column(INDEXES));
    expect(await flow.json('status')).toMatchObject({ healthy: true, problems: [] });
  });
});
