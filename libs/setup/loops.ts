import { groupNode } from '../changes/trail.ts';
import { loopingMaps, type QueueMapConfig } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import type { StoredSubscription } from '../control/targets.ts';
import { isConfigured } from '../model/owners.ts';
import { formatTableName, sameName } from '../model/table.ts';
import { listUserTables } from '../schema/resolve-tables.ts';
import { type Circle, judgeCircles, traceCircles, type Verdict } from '../topology/circles.ts';
import { findHops, type Hop, hasTable, type Site } from '../topology/hops.ts';
import type { SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import { type MapSurvey, ruleOf, surveyTarget } from './survey.ts';

/** What setup knows of the queue maps whose changes could come back to them. */
export class Loops {
  hops: Hop[] = [];
  readonly sites = new Map<string, Site>();
  /** The installation at each database, once it has or is to get one. */
  readonly nodes = new Map<string, string>();
  private readonly stored = new Map<string, StoredSubscription[]>();

  private constructor(readonly maps: QueueMapConfig[]) {}

  /** It looks at nothing unless one of the `chosen` maps is on a loop. */
  static async survey(
    connections: Connections,
    plan: Plan,
    chosen: QueueMapConfig[],
    { define }: SetupOptions,
  ): Promise<Loops> {
    const looping = loopingMaps(connections.config.queueMaps);
    const loops = new Loops(looping.some((map) => chosen.includes(map)) ? looping : []);
    const extended = [];
    for (const map of loops.maps) {
      const control = await connections.control(map.target);
      if (!loops.sites.has(map.target))
        loops.sites.set(map.target, {
          db: control.session,
          tables: await listUserTables(control.session, control.schema),
        });
      const { subscriptions: stored } = await surveyTarget(control, map);
      const others = stored.filter((one) => !isConfigured(one)).map(ruleOf);
      loops.stored.set(map.name, stored);
      extended.push(
        map.group
          ? map
          : {
              ...map,
              subscriptions: [...(define?.map === map.name ? define.rules : []), ...others, ...map.subscriptions],
            },
      );
    }
    const verdict: Verdict = { problems: [], notices: [] };
    const known = [...loops.stored.values()].flat().map(({ source }) => source);
    const { hops, problems } = findHops(extended, loops.sites, known);
    for (const [group, own] of problems) plan.refuse(group, ...own);
    loops.hops = hops;
    const circles = traceCircles(loops.hops, verdict);
    for (const circle of circles) if (!circle[0]!.findings.peer) await loops.chooseLoads(circle, verdict);
    judgeCircles(circles, verdict);
    loops.checkLoads(verdict);
    plan.refuse('topology', ...verdict.problems);
    plan.notices.push(...new Set(verdict.notices));
    return loops;
  }

  storedOf({ map, table, target }: Hop): StoredSubscription | undefined {
    return this.stored.get(map.name)!.find((one) => sameName(one.source, table) && sameName(one.target, target));
  }

  /** A group's map, with a rule for each table. */
  concrete(map: QueueMapConfig): QueueMapConfig {
    const rules = this.hops.filter((hop) => hop.map.name === map.name).map(({ rule }) => rule);
    return map.group && rules.length > 0 ? { ...map, subscriptions: rules } : map;
  }

  /** Whether a table that one of the database's maps reads has yet to be created there. */
  awaitsTables(database: string, pending: QueueMapConfig[]): boolean {
    return this.hops.some(
      ({ map, target }) =>
        map.target === database &&
        pending.some(({ name }) => name === map.name) &&
        !hasTable(this.sites.get(database)!, target),
    );
  }

  annotate({ map, tables }: MapSurvey): void {
    const read = new Set(this.hops.map(({ from }) => from));
    const own = new Map(
      this.hops.filter((hop) => hop.map.name === map.name).map((hop) => [`${hop.from} ${hop.to}`, hop]),
    );
    for (const table of tables) {
      const hop = own.get(
        `${map.source}/${formatTableName(table.sourceName)} ${map.target}/${formatTableName(table.targetName)}`,
      );
      if (!hop) continue;
      const { twoWay, peer } = hop.findings;
      if (twoWay) table.rule = { ...table.rule, conflictRule: hop.rule.conflictRule, load: hop.rule.load };
      Object.assign(
        table.reshaping,
        twoWay && { twoWay: { ...twoWay, settles: twoWay.settles && table.key?.length !== 0 } },
        peer && { peer },
      );
      const node = this.nodes.get(map.target);
      if (peer) table.echoNodes.push(groupNode(peer.group));
      else if (node && read.has(hop.to)) table.echoNodes.push(node);
    }
  }

  /** A circle is loaded from the table that has the rows, and never back into that. */
  private async chooseLoads(circle: Circle, { notices }: Verdict): Promise<void> {
    if (circle.some(({ rule }) => rule.load === 'none')) return;
    const holdsRows = async ({ map, target }: Hop) => {
      const { db } = this.sites.get(map.target)!;
      const [table] = await db.describe([target]);
      return table ? 1 + Number(await db.target.hasRows(table)) : 0;
    };
    const scores: number[] = [];
    for (const hop of circle) {
      const stored = this.storedOf(hop);
      scores.push(stored ? (stored.load === 'none' ? 3 : -1) : await holdsRows(hop));
    }
    const last = circle[scores.lastIndexOf(Math.max(...scores))]!;
    if (scores.filter((score) => score === 2).length > 1)
      notices.push(
        `${last.to} is taken for the original, since its map comes first. To choose, give one map \`load: none\`.`,
      );
    last.rule = { ...last.rule, load: 'none' };
  }

  private checkLoads({ problems }: Verdict): void {
    const loaded = new Map<string, Hop>();
    for (const hop of this.hops.filter(
      ({ findings, rule }) => findings.twoWay && !findings.peer && !rule.origin && rule.load !== 'none',
    )) {
      const rival = loaded.get(hop.to);
      loaded.set(hop.to, hop);
      if (rival)
        problems.push({
          problem: `${hop.to} would be loaded by both ${rival.map.name} and ${hop.map.name}.`,
          remedy: 'Give one `load: none`, or each its own rows with `origin:`.',
        });
    }
  }
}
