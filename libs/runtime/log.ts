import { type Logger, pino } from 'pino';
import { redact } from './redact.ts';

export type { Logger };

/** Each line first wipes the terminal's current one, where a progress bar may be. */
async function terminalStream() {
  const { prettyFactory } = await import('pino-pretty');
  const pretty = prettyFactory({
    colorize: true,
    singleLine: true,
    ignore: 'pid,hostname,service',
    translateTime: 'SYS:HH:MM:ss',
  });
  return { write: (line: string) => process.stderr.write(`\r\x1b[K${pretty(line)}`) };
}

export async function createLogger(level: string): Promise<Logger> {
  const stream = process.stderr.isTTY ? await terminalStream() : pino.destination({ dest: 2, sync: true });
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: redact },
    },
    stream,
  );
}
