/** Text that has broken one replication product or another. It has no quotes of either kind that SQL would double. */
export const AWKWARD = 'é € 😀 "q", <&> %s ? $1 :a --  end';
export const ALL_BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString('hex');
