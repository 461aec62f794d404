import { Cron } from 'croner';
import { z } from 'zod';
import { messageOf } from '../model/errors.ts';
import type { Fault } from './build.ts';
import { count, flag, name, word } from './fields.ts';
import { expandGroups } from './groups.ts';
import type { ConfigFile } from './schema.ts';

const VERBS = ['refresh', 'diff', 'start', 'stop'] as const;
const OPTIONS = { drain: ['stop'], repair: ['diff'], differential: ['refresh'], where: ['refresh', 'diff'] };

const step = z
  .strictObject({
    refresh: z
      .string()
      .min(1)
      .optional()
      .describe('Loads this queue map or `NAME/TABLE` again, or has a publication send a snapshot'),
    diff: z.string().min(1).optional().describe('Compares this queue map or `NAME/TABLE`'),
    start: z.string().min(1).optional().describe('Starts this queue map, publication or `NAME/TABLE`'),
    stop: z.string().min(1).optional().describe('Stops this queue map, publication or `NAME/TABLE`'),
    drain: flag.optional().describe('With `stop`: first applies what has been committed so far'),
    repair: flag.optional().describe('With `diff`: mends what differs'),
    differential: word(['fix', 'fix-and-log', 'log'])
      .optional()
      .describe('With `refresh`: mends or logs only the rows that differ'),
    where: z
      .string()
      .min(1)
      .optional()
      .describe('With `diff` or `differential`: an SQL condition for the rows to compare'),
  })
  .superRefine((given, context) => {
    const [verb, ...more] = VERBS.filter((key) => given[key] !== undefined);
    if (!verb || more.length > 0) return context.addIssue(`give each step exactly one of ${VERBS.join(', ')}`);
    for (const [key, verbs] of Object.entries(OPTIONS)) {
      if (key in given && !verbs.includes(verb))
        context.addIssue({ code: 'custom', path: [key], message: `this goes only with ${verbs.join(' or ')}` });
    }
    if (verb === 'refresh' && given.where && !given.differential)
      context.addIssue({ code: 'custom', path: ['where'], message: 'add `differential: fix` to refresh a part' });
  });

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const schedule = z.strictObject({
  cron: z.string().trim().describe('Five fields, six with seconds first, or a word such as `@daily`'),
  timeZone: z
    .string()
    .refine(isTimeZone, 'use an IANA time zone, such as Europe/Berlin')
    .default('UTC')
    .describe('An IANA time zone'),
  lateMinutes: count(1, 44_640).default(60).describe('How late a run may start before it counts as missed'),
  steps: z.array(step).min(1).describe('Carried out in order. Each has one of `refresh`, `diff`, `start` and `stop`'),
});

export const scheduleSettings = {
  schedules: z.record(name, schedule).default({}).describe('Each carries out steps at set times'),
};

export type ScheduleSettings = z.output<typeof schedule>;
export type ScheduleStep = z.output<typeof step>;

export function actionOf(given: ScheduleStep): { verb: (typeof VERBS)[number]; subject: string } {
  const verb = VERBS.find((key) => given[key] !== undefined)!;
  return { verb, subject: given[verb]! };
}

/** The first occurrence after that time, both in milliseconds. Undefined if there is none. */
export function nextOccurrence({ cron, timeZone }: Pick<ScheduleSettings, 'cron' | 'timeZone'>, after: number) {
  return new Cron(cron, { timezone: timeZone }).nextRun(new Date(after))?.getTime();
}

/** The queue map or publication that a step is about. A table alone will do where there is only one map. */
export function ownerOf(subject: string, maps: string[], publications: string[]): string | undefined {
  const named = [...maps, ...publications].find((candidate) => candidate === subject.split('/')[0]);
  return named ?? (maps.length === 1 && /^[^/]+\.[^/]+$/.test(subject) ? maps[0] : undefined);
}

export function scheduleFaults(file: ConfigFile): Fault[] {
  const faults: Fault[] = [];
  const [maps, publications] = [
    [...Object.keys(file.queueMaps), ...expandGroups(file, []).map(({ name }) => name)],
    Object.keys(file.publications),
  ];
  for (const [scheduleName, settings] of Object.entries(file.schedules)) {
    const fault = (message: string, ...path: PropertyKey[]) =>
      faults.push({ path: ['schedules', scheduleName, ...path], message });
    try {
      nextOccurrence(settings, 0) ?? fault('that day never comes. Check the day and the month.', 'cron');
    } catch (error) {
      const problem = messageOf(error).replace(/^\w+: |\.$/g, '');
      fault(`${problem}. Write minute, hour, day, month and weekday, such as "30 2 * * *".`, 'cron');
    }
    for (const [i, given] of settings.steps.entries()) {
      const { verb, subject } = actionOf(given);
      const owner = ownerOf(subject, maps, publications);
      const isPlain = Object.keys(given).length === 1 && (verb === 'refresh' || (verb !== 'diff' && subject === owner));
      if (!owner) {
        const known = [...maps, ...publications].join(', ');
        fault(`write NAME or NAME/TABLE, where NAME is one of: ${known}.`, 'steps', i, verb);
      } else if (publications.includes(owner) && !isPlain)
        fault('a publication can only be started or stopped whole, or refreshed with no options.', 'steps', i, verb);
    }
  }
  return faults;
}
