import type { TestDatabase } from './database.ts';

/** Commits one transaction after another until stopped. */
export function keepWriting(database: TestDatabase, work: (n: number) => string) {
  let writing = true;
  let n = 0;
  const loop = (async () => {
    while (writing) {
      await database.query(work(++n));
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  })();
  return {
    get count() {
      return n;
    },
    async stop() {
      writing = false;
      await loop;
    },
  };
}
