import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Files start in order of size, and one of these small but slow ones would be left running alone at the end. */
const SLOW =
  /\/(pairs|convergence|chaos|package|recovery|migrations|jobs|exactly-once|out-of-sync|two-paths|chart|mariadb)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (SLOW.test(moduleId) ? 0 : moduleId.includes('/unit/') ? 2 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // Tests wait for servers about half the time.
    maxWorkers: 5,
    sequence: { sequencer: SlowFirst },
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      {
        test: {
          name: 'integration',
          include: ['test/integration/**/*.test.ts', 'test/conformance/**/*.test.ts'],
          globalSetup: 'test/support/global-setup.ts',
          server: { deps: { external: [/\/dist\/services\//] } },
          testTimeout: 150_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
