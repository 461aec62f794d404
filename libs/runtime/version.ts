import { createRequire } from 'node:module';

/** The package refers to itself by name, which works from the sources and from the build alike. */
export const VERSION: string = createRequire(import.meta.url)('qrelay/package.json').version;
