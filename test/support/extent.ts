/** `npm run test:all` adds further combinations of what the usual run covers, and the tests that mostly wait. */
export const IS_FULL_RUN = Boolean(process.env.QRELAY_TEST_ALL);

/** The first `count` of the variants, or all of them in a full run. */
export const firstOf = <T>(count: number, variants: readonly T[]) => variants.slice(0, IS_FULL_RUN ? undefined : count);
