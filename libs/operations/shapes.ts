import { leadsTo, loopingMaps, type QueueMapConfig } from '../config/config.ts';
import type { Group } from '../config/groups.ts';

export const SHAPE_KINDS = ['bidirectional', 'peers', 'two-way', 'ring', 'fan-out', 'fan-in', 'cascade'] as const;

/** Queue maps that together make something with a name. One map can be part of several. */
export interface Shape {
  kind: (typeof SHAPE_KINDS)[number];
  /** A group's. */
  name: string | null;
  summary: string;
  nodes: { name: string; number: number | null }[];
  winner: string | null;
  maps: string[];
}

type Maps = QueueMapConfig[];

const distinct = (names: string[]) => [...new Set(names)];
const sourcesOf = (maps: Maps) => distinct(maps.map(({ source }) => source));
const targetsOf = (maps: Maps) => distinct(maps.map(({ target }) => target));
const listed = (names: string[]) => names.join(', ');

export function shapesOf(all: Maps): Shape[] {
  const maps = all.filter(({ source, target }) => source !== target);
  const looping = loopingMaps(maps);
  const ungrouped = looping.filter(({ group }) => !group);
  const paired = ungrouped.filter((map) =>
    looping.some(({ source, target }) => source === map.target && target === map.source),
  );
  const circling = ungrouped.filter((map) => !paired.includes(map));
  const oneWay = maps.filter((map) => !looping.includes(map));
  return [
    ...gather(maps, ({ group }) => group?.name).map((own) => groupShape(own[0]!.group!, own)),
    ...gather(paired, ({ source, target }) => listed([source, target].sort())).map((own) =>
      shape('two-way', own, `${own[0]!.source} <-> ${own[0]!.target}`),
    ),
    ...gather(circling, ({ source }) =>
      sourcesOf(circling).find((other) => leadsTo(maps, source, other) && leadsTo(maps, other, source)),
    ).map((own) => shape('ring', own, walk(own))),
    ...gather(oneWay, ({ source }) => source)
      .filter((own) => targetsOf(own).length > 1)
      .map((own) => shape('fan-out', own, `${own[0]!.source} -> ${listed(targetsOf(own))}`)),
    ...gather(oneWay, ({ target }) => target)
      .filter((own) => sourcesOf(own).length > 1)
      .map((own) => shape('fan-in', own, `${listed(sourcesOf(own))} -> ${own[0]!.target}`)),
    ...gather(maps, ({ source }) => source).flatMap((leaving) => cascadeThrough(leaving, maps, oneWay)),
  ];
}

function gather(maps: Maps, keyOf: (map: QueueMapConfig) => string | undefined): Maps[] {
  const keys = maps.map(keyOf);
  return distinct(keys.filter((key) => key !== undefined)).map((key) => maps.filter((_, i) => keys[i] === key));
}

function shape(kind: Shape['kind'], maps: Maps, summary: string): Shape {
  const nodes = distinct([...sourcesOf(maps), ...targetsOf(maps)]).map((name) => ({ name, number: null }));
  return { kind, name: null, summary, nodes, winner: null, maps: maps.map(({ name }) => name) };
}

function groupShape(group: Group, maps: Maps): Shape {
  const { kind, name } = group;
  if (kind === 'bidirectional')
    return { ...shape(kind, maps, `${group.nodes.join(' <-> ')}; ${group.winner} wins`), name, winner: group.winner };
  const nodes = group.nodes.map((node) => ({ name: node, number: group.numbers[node]! }));
  return { ...shape(kind, maps, listed(nodes.map((node) => `${node.name} (node ${node.number})`))), name, nodes };
}

/** Follows the maps end to end. Loops that share a node may take several runs. */
function walk(maps: Maps): string {
  const left = new Set(maps);
  const runs: string[] = [];
  for (const { source } of left) {
    const run = [source];
    const onward = () => [...left].find((map) => map.source === run.at(-1));
    for (let map = onward(); map; map = onward()) {
      left.delete(map);
      run.push(map.target);
    }
    runs.push(run.join(' -> '));
  }
  return runs.join('; ');
}

/** What arrives at a node and goes on from there, other than round a loop. */
function cascadeThrough(leaving: Maps, maps: Maps, oneWay: Maps): Shape[] {
  const node = leaving[0]!.source;
  const arriving = maps.filter(({ target }) => target === node);
  const follows = (into: QueueMapConfig, out: QueueMapConfig) =>
    out.forward && (oneWay.includes(into) || oneWay.includes(out));
  const ins = arriving.filter((into) => leaving.some((out) => follows(into, out)));
  const outs = leaving.filter((out) => arriving.some((into) => follows(into, out)));
  const summary = `${listed(sourcesOf(ins))} -> ${node} -> ${listed(targetsOf(outs))}`;
  return ins.length > 0 ? [shape('cascade', [...ins, ...outs], summary)] : [];
}
