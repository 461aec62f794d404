import { once } from 'node:events';
import type { Config } from '../../libs/config/config.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';

export async function runJobs(_config: Config, { signal }: ServiceContext): Promise<void> {
  await once(signal, 'abort');
}
