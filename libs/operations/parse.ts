import { z } from 'zod';
import { UsageError } from '../model/errors.ts';
import type { Micros } from '../model/time.ts';

export interface Paged<Item> {
  items: Item[];
  /** The cursor of the next page, if there is one. */
  next: string | null;
}

export const isSerial = (text: string) => /^\d{1,18}$/.test(text);

/** A time with no zone would mean one moment here and another on the server, so it is refused. */
export function parseTime(text: string): Micros {
  const iso = text
    .trim()
    .replace(' ', 'T')
    .replace(/(T\d\d:\d\d)(?=[Z+-])/, '$1:00')
    .replace(/(T.*[+-]\d\d)$/, '$1:00');
  if (!z.iso.datetime({ offset: true }).safeParse(iso).success)
    throw new UsageError(
      `"${text}" is not a time with a zone.`,
      'Write it as 2027-05-06T22:00Z or 2027-05-06T22:00:00+02:00.',
    );
  return Date.parse(iso) * 1000 + Number((/\.\d{3}(\d{1,3})/.exec(iso)?.[1] ?? '').padEnd(3, '0'));
}
