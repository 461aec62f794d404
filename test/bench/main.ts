import { arch, availableParallelism, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { Argument, program } from 'commander';
import { TestDatabase } from '../support/database.ts';
import { backlogs } from './backlogs.ts';
import { consolePages } from './console.ts';
import { diff } from './diff.ts';
import { features } from './features.ts';
import { size, takeover } from './limits.ts';
import { idle, latency } from './live.ts';
import { load } from './load.ts';
import { mariadb } from './mariadb.ts';
import { publishing } from './publishing.ts';
import { type Settings, startRig } from './rig.ts';

const BENCHMARKS = {
  ...backlogs,
  ...mariadb,
  ...features,
  load,
  diff,
  latency,
  idle,
  publishing,
  size,
  takeover,
  console: consolePages,
};

program
  .name('npm run bench --')
  .description(
    "Runs qrelay and PostgreSQL's own logical replication in turn, on the same servers and the same backlog.",
  )
  .addArgument(new Argument('[benchmark...]', 'which to run (default: all)').choices(Object.keys(BENCHMARKS)))
  .option('--scale <factor>', 'multiplies the size of each backlog', Number, 1)
  .option('--seed <number>', 'for the random workloads', Number, 1)
  .option('--runs <count>', 'of each contender; the median is reported', Number, 3)
  .option('--only <pattern>', 'run only the contenders whose name matches')
  .option('--profile <folder>', "write CPU profiles of qrelay's processes there", (folder) => resolve(folder))
  .parse();

const rig = await startRig(program.opts<Settings>());
try {
  const server = new TestDatabase(rig.source.address);
  const machine = `${availableParallelism()} ${arch()} cores, ${Math.round(totalmem() / 2 ** 30)} GB`;
  console.log(
    `${machine}; Node ${process.version}; PostgreSQL ${await server.value('SHOW server_version')}; scale ${rig.scale}, seed ${rig.seed}`,
  );
  await server.close();
  for (const name of program.args.length > 0 ? program.args : Object.keys(BENCHMARKS)) await BENCHMARKS[name](rig);
} finally {
  await rig.stop();
}
