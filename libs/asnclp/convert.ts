import { configWith, writtenWith } from '../config/definitions.ts';
import { parseWrittenConfig, type WrittenConfig } from '../config/read-file.ts';
import { variableFor } from '../config/write-file.ts';
import { followScript, type Outcome } from './follow.ts';
import type { Script } from './script.ts';

/** The file's settings with what the script defines. It asks no database, so it knows nothing of earlier scripts. */
export function convertScript(script: Script, given?: WrittenConfig) {
  const outcome = followScript(script, { file: given?.file, definitions: [], catalogs: new Map() });
  const base = given ?? blankFor(outcome);
  configWith({ ...base, origin: { ...base.origin, mayBeEmpty: true } }, outcome.definitions, outcome.locate);
  return writtenWith(base, outcome.definitions);
}

function blankFor({ aliases, definitions }: Outcome): WrittenConfig {
  const reference = (name: string) => `\${${variableFor(name, 'url')}}`;
  const settings = {
    ...(definitions.some(({ section }) => section === 'publications') && { broker: reference('broker') }),
    databases: Object.fromEntries([...aliases].map((alias) => [alias, reference(alias)])),
  };
  return parseWrittenConfig(JSON.stringify(settings), 'The converted script', {});
}
