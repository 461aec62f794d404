import { Control } from '../control/control.ts';
import { readTableVersions } from '../control/table-versions.ts';
import type { Database } from '../engines/engine.ts';
import type { Subscription } from '../model/subscription.ts';
import { loggedColumns } from '../model/table.ts';
import { secrecyOf } from '../reshape/renames.ts';
import type { JobContext } from './job.ts';

export const MAY_EXPOSE = 'A column that its rule hides may have another name by now.';

/**
 * A job reads a table by today's names. These are the subscriptions for which that could show a hidden column: those
 * that capture `withholds`, and those whose columns have changed in a way that it has yet to judge.
 */
export async function findExposed({ config, map }: JobContext, source: Database, all: Subscription[]) {
  const hiding = all.filter(({ reshaping, refreshOnly }) => secrecyOf(reshaping) && !refreshOnly);
  if (hiding.length === 0) return [];
  const versions = await readTableVersions(new Control(source, config.controlSchema), map.queue);
  const tables = await source.describe(hiding.map((subscription) => subscription.source));
  return hiding.flatMap((subscription, i) => {
    const followed = versions.get(subscription.name)?.at(-1)?.followed;
    const withholds = followed?.withheldUnder === secrecyOf(subscription.reshaping);
    const today = tables[i] ? loggedColumns(tables[i]) : [];
    const known = followed?.table.columns.filter(({ generated }) => !generated) ?? [];
    const isChanged = known.some(({ name }, at) => today[at]?.name !== name);
    return withholds || isChanged ? [{ subscription, withholds }] : [];
  });
}
