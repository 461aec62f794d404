import type { NamedObject } from '../engines/cutover.ts';
import { skipsChanges } from '../model/reshaping.ts';
import { formatTableName } from '../model/table.ts';
import { labelOf, placeOf, type Sides } from './pairs.ts';

const missingFrom = (present: NamedObject[], wanted: NamedObject[]) => {
  const idOf = ({ kind, name }: NamedObject) => `${kind} ${name.toLowerCase()}`;
  const ids = new Set(present.map(idOf));
  return wanted.filter((object) => !ids.has(idOf(object)));
};

/** What the source has, the target has nothing by the name of, and no cutover creates. */
export async function findLeftovers(sides: Sides, made: (NamedObject & { schema: string })[]): Promise<string[]> {
  const found: string[] = [];
  for (const pair of [...sides.pairs, ...sides.partitions]) {
    const { source, atSource, atTarget } = pair;
    const missing = missingFrom(atTarget.attached, atSource.attached);
    found.push(...missing.map(({ kind, name }) => `${kind} ${name} on ${formatTableName(source)}`));
    for (const { name, generated } of source.columns) {
      const twin = placeOf(pair, name)?.column;
      if (!twin) found.push(`column ${labelOf(source, name)}`);
      else if (generated && !twin.generated) found.push(`the expression that computes ${labelOf(source, name)}`);
    }
  }
  const { schemas } = sides;
  const isOneCatalog = (await sides.source.db.identity()) === (await sides.target.db.identity());
  for (const [schema, into] of schemas) {
    const present = made.filter((object) => object.schema === schema) as NamedObject[];
    for (const name of new Set([into, isOneCatalog ? into : sides.fold(schema)]))
      present.push(...(await sides.target.cutover.objects(name)));
    const missing = missingFrom(present, await sides.source.cutover.objects(schema));
    found.push(...missing.map(({ kind, name }) => `${kind} ${schema}.${name}`));
  }
  const subscribed = new Set(sides.subscriptions.map(({ source }) => formatTableName(source)));
  for (const name of subscribed) {
    const rules = sides.subscriptions.flatMap(({ source, reshaping }) =>
      formatTableName(source) === name ? [reshaping] : [],
    );
    if (!sides.twins.has(name)) found.push(`counters, defaults and constraints of ${name}: its rule reshapes it`);
    if (rules.every((rule) => rule.where !== undefined || skipsChanges(rule)))
      found.push(`rows of ${name}: its rule leaves some out`);
  }
  for (const table of await sides.source.db.listTables()) {
    const name = formatTableName(table);
    if (schemas.has(table.schema) && table.unlisted !== '' && !sides.twins.has(name) && !subscribed.has(name))
      found.push(`table ${name}: ${table.unlisted ?? 'it is not replicated'}`);
  }
  return found;
}
