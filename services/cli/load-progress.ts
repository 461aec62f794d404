import { SingleBar } from 'cli-progress';
import type { Config } from '../../libs/config/config.ts';
import { Connections } from '../../libs/control/connections.ts';
import { readSubscriptions } from '../../libs/control/targets.ts';
import { pause } from '../../libs/runtime/scope.ts';

const POLL_MS = 300;

/** On a terminal, shows a bar for as long as tables are loading. */
export async function showLoadProgress(config: Config, signal: AbortSignal): Promise<void> {
  if (!process.stderr.isTTY) return;
  const bar = new SingleBar({
    format: 'Loading {bar} {value} of about {total} rows, tables to go: {tables}',
    clearOnComplete: true,
  });
  await Connections.use(config, async (connections) => {
    for (; !signal.aborted; await pause(POLL_MS, signal)) {
      const all = [];
      for (const { target, queue } of config.queueMaps)
        all.push(...(await readSubscriptions(await connections.control(target), queue)));
      const loading = all.filter(({ state }) => state === 'loading');
      if (loading.length === 0) return;
      const loaded = loading.reduce((sum, { loadedRows }) => sum + loadedRows, 0);
      const total = loading.reduce((sum, { loadedRows, expectedRows }) => sum + Math.max(loadedRows, expectedRows), 0);
      if (!bar.isActive) bar.start(Math.max(total, 1), loaded, { tables: loading.length });
      bar.setTotal(Math.max(total, 1));
      bar.update(loaded, { tables: loading.length });
    }
    // Whatever keeps the bar from being drawn is reported by the command itself.
  }).catch(() => {});
  bar.stop();
}
