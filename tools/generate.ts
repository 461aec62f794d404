import { readFileSync, writeFileSync } from 'node:fs';
import { valuesSchema } from '../helm/values-schema.ts';
import { editorSchema } from './file-schema.ts';
import { withReference } from './reference.ts';

// Writes all that comes from the configuration's validator. Tests say when any of it is out of date.

const inProject = (path: string) => new URL(`../${path}`, import.meta.url);
const page = inProject('docs/configuration.md');

writeFileSync(page, withReference(readFileSync(page, 'utf8')));
writeFileSync(inProject('docs/qrelay.schema.json'), JSON.stringify(editorSchema()));
writeFileSync(inProject('helm/qrelay/values.schema.json'), JSON.stringify(valuesSchema(), null, 2));
