import { UNKNOWN } from '../data/format.ts';

/** Without its leading zeros, which commands do not need either. */
export function Position({ of }: { of: string | null | undefined }) {
  return <code title={of ?? undefined}>{of?.replace(/^0+(?=.)/, '') ?? UNKNOWN}</code>;
}
