import { program } from 'commander';
import { type ChaosSettings, runChaos } from './run.ts';

program
  .name('npm run chaos --')
  .description(
    'Replicates a random workload under random faults, and checks the target throughout. Exits 1 on any violation.',
  )
  .option('--faults <count>', 'how many to inflict', Number, 100)
  .option('--seed <number>', 'for the workload and the faults', Number, 1)
  .option('--broker-nodes <count>', 'of the RabbitMQ cluster', Number, 3)
  .option('--only <pattern>', 'inflict only the faults whose name matches')
  .option('--break-checkpoint', 'then skip transactions on purpose, to see the checker fail')
  .parse();

const startedAt = Date.now();
const { log, violations, afterBreaking, ...figures } = await runChaos({
  ...program.opts<ChaosSettings>(),
  say: console.log,
});
const all = [...violations, ...(afterBreaking ?? [])];
console.log({ ...figures, minutes: Math.round((Date.now() - startedAt) / 6000) / 10 });
console.log(all.length === 0 ? 'No violation.' : `${log}\n\nViolations:\n${all.join('\n')}`);
process.exit(all.length === 0 ? 0 : 1);
