import type { Problem } from '../model/errors.ts';
import { reshapingOf } from '../model/reshaping.ts';
import type { Hop } from './hops.ts';

/** Subscriptions that keep one set of tables equal: two opposite ones, a ring, or all those among peers. */
export type Circle = Hop[];

export interface Verdict {
  problems: Problem[];
  notices: string[];
}

const nameOf = ({ map, from }: Hop) => `${map.name} (${from.slice(map.source.length + 1)})`;

function byStart(hops: Hop[]): Map<string, Hop[]> {
  const starts = new Map<string, Hop[]>();
  for (const hop of hops) starts.set(hop.from, [...(starts.get(hop.from) ?? []), hop]);
  return starts;
}

/** Follows each table's changes as capture will forward them. Returns the circles, and refuses a table that they reach twice. */
export function traceCircles(hops: Hop[], { problems }: Verdict): Circle[] {
  const starts = byStart(hops);
  const circles = new Map<string, Circle>();
  for (const origin of starts.keys()) {
    const reached = new Map<string, Hop>();
    const follow = (at: string, way: Hop[]) => {
      for (const hop of starts.get(at) ?? []) {
        const group = hop.findings.peer?.group;
        if (way.length > 0 && (!hop.map.forward || way.some(({ findings }) => group && findings.peer?.group === group)))
          continue;
        const back = way.find(({ map }) => map.source === hop.map.target);
        if (back?.from === hop.to) {
          const circle = [...way.slice(way.indexOf(back)), hop];
          circles.set(circle.map(nameOf).sort().join(), circle);
        } else if (back && starts.has(hop.to)) {
          problems.push({
            problem: `Changes of ${back.from} would come back to ${hop.to}, which is replicated too, and be taken for an echo.`,
            remedy: `Give ${nameOf(hop)} a target that no queue map reads.`,
          });
        } else if (reached.has(hop.to) && hop.rule.type === undefined) {
          problems.push({
            problem: `Changes of ${origin} would reach ${hop.to} twice: by ${reached.get(hop.to)!.map.name} and by ${hop.map.name}.`,
            remedy: 'Remove one route, or use `peers:` for nodes that all send to each other.',
          });
        } else if (!reached.has(hop.to)) {
          reached.set(hop.to, hop);
          follow(hop.to, [...way, hop]);
        }
      }
    };
    follow(origin, []);
  }
  // Maps that forward nothing are a circle with their opposites too.
  for (const hop of hops) {
    const opposite = starts.get(hop.to)?.find(({ to }) => to === hop.from);
    if (opposite && !hop.findings.peer) circles.set([hop, opposite].map(nameOf).sort().join(), [hop, opposite]);
  }
  const inOrder = (circle: Circle) => circle.toSorted((a, b) => hops.indexOf(a) - hops.indexOf(b));
  return [...[...circles.values()].map(inOrder), ...peerCircles(hops, starts)];
}

function peerCircles(hops: Hop[], starts: Map<string, Hop[]>): Circle[] {
  const first = hops.filter(
    ({ map, findings }) => findings.peer && map.source === map.group!.nodes[0] && map.target === map.group!.nodes[1],
  );
  const onward = (from: string, { map }: Hop) => starts.get(from)!.filter((one) => one.map.group === map.group);
  return first.map((hop) =>
    [hop.from, ...onward(hop.from, hop).map(({ to }) => to)].flatMap((from) => onward(from, hop)),
  );
}

type Stance = 'source' | 'target' | 'largest' | 'smallest' | 'exit' | 'halt';

function stanceOf({ rule: { resolve, conflictAction } }: Hop): Stance {
  if (resolve) return typeof resolve === 'string' ? resolve : (Object.keys(resolve)[0] as Stance);
  return conflictAction === 'force' ? 'source' : conflictAction === 'ignore' ? 'target' : 'halt';
}

/** With these, the two ends can be compared row for row. */
const SYMMETRIC_KEYS = ['columns', 'excludeColumns', 'skipUnchanged', 'rename', 'key', 'resolve', 'delta', 'sql'];

/** Chooses who leads each circle, and refuses settings under which its tables cannot come to agree. */
export function judgeCircles(circles: Circle[], verdict: Verdict): void {
  const led = new Map<string, Hop>();
  for (const circle of circles) {
    const { leaders, settles } = circle[0]!.findings.peer
      ? judgePeers(circle)
      : circle.length > 2
        ? judgeRing(circle, verdict)
        : judgePair(circle, verdict);
    const maps = circle.map(({ map }) => map.name);
    for (const hop of circle) {
      if (hop.rule.conflictRule === 'K') hop.rule = { ...hop.rule, conflictRule: 'A' };
      hop.findings.twoWay = {
        circle: `${leaders[0]!.from} ${leaders[0]!.to}`,
        maps,
        leads: leaders.includes(hop),
        leader: leaders[0]!.map.name,
        settles,
      };
    }
    for (const hop of settles ? leaders : []) {
      const rival = led.get(hop.to);
      led.set(hop.to, hop);
      if (rival)
        verdict.problems.push({
          problem: `Both ${rival.from} and ${hop.from} would win over ${hop.to}, so they could never agree with each other.`,
          remedy: 'Let the hub win, or use `peers:`.',
        });
    }
  }
}

function judgePeers(circle: Circle) {
  const { group } = circle[0]!.map;
  const numberOf = ({ map }: Hop) => (group?.kind === 'peers' ? group.numbers[map.source]! : 0);
  const lowest = Math.min(...circle.map(numberOf));
  return { leaders: circle.filter((hop) => numberOf(hop) === lowest), settles: circle[0]!.rule.delta !== undefined };
}

const loading = (circle: Circle) => circle.filter(({ rule }) => rule.load !== 'none');

function judgeRing(circle: Circle, { problems, notices }: Verdict) {
  const names = circle.map(nameOf).join(', ');
  if (circle.some((hop) => !/^(target|halt)$/.test(stanceOf(hop)) || hop.rule.resolve))
    problems.push({
      problem: `Round the ring of ${names}, no rule for conflicts can make the nodes agree.`,
      remedy: 'Use `peers:`, or ignore conflicts and give each node its own rows.',
    });
  else notices.push(`In the ring of ${names}, a conflict stays open until you settle it.`);
  return { leaders: loading(circle).length > 0 ? loading(circle) : circle.slice(1), settles: false };
}

function judgePair(circle: Circle, { problems, notices }: Verdict) {
  const [a, b] = circle as [Hop, Hop];
  const stances = circle.map(stanceOf);
  const names = `${nameOf(a)} and ${nameOf(b)}`;
  const refuse = (problem: string, remedy: string) => problems.push({ problem: `${names} ${problem}.`, remedy });
  const oneWins = 'Let one side win: `resolve: source` on the map from it, and `resolve: target` on the map to it.';
  const isMutual = stances[0] === stances[1];
  const hasWinner = stances.includes('source') && stances.includes('target');
  if (isMutual && stances[0] === 'source') refuse('would each force their own change, and swap their rows', oneWins);
  else if (isMutual && stances[0] === 'target' && (a.rule.resolve ?? b.rule.resolve))
    refuse('would each keep their own row', oneWins);
  else if (!isMutual && !hasWinner && !stances.includes('halt'))
    refuse('settle conflicts by different rules', 'Give both the same `resolve`.');
  else if (isMutual && stances[0] === 'target')
    notices.push(
      `A conflict between ${a.map.name} and ${b.map.name} leaves each side its own row, and an open exception. ${oneWins}`,
    );
  if (a.rule.delta?.length !== b.rule.delta?.length)
    refuse('would add differences up on one side only', 'Give both the same `delta`.');
  const isSymmetric = circle.every(({ rule }) =>
    Object.keys(reshapingOf(rule)).every((key) => SYMMETRIC_KEYS.includes(key)),
  );
  const isDecided = hasWinner || (isMutual && !/^(source|target|halt)$/.test(stances[0]!));
  return {
    leaders: [hasWinner ? circle[stances.indexOf('source')]! : (loading(circle)[0] ?? a)],
    settles: isDecided && isSymmetric,
  };
}
