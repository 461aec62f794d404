import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { deferred } from '../../libs/runtime/deferred.ts';
import { AgentGrowth } from '../../libs/scheduling/agent-growth.ts';
import { contestedKeys, type Footprint } from '../../libs/scheduling/footprint.ts';
import type { AgentSettings, Definitions, FromAgent, Job, Outcome, ToAgent } from './protocol.ts';

/** Well under the second after which the target would break a deadlock by failing one side. */
const STALL_MS = 600;
/** With two, one decodes the next group while the other writes. */
const FIRST_AGENTS = 2;
const CLOSE_MS = 1500;

// For the threads started from here on. A young generation that starts small would copy every group's objects
// several times over, and deep inlining costs each thread more to compile than it saves.
setFlagsFromString('--min-semi-space-size=16');
setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');

/** The queue cannot get past this by trying again. */
export class PermanentFailure extends Error {}

export interface DispatcherEvents {
  /** Jobs end in the order submitted. `waited` says that it had to wait for an older one's rows. */
  committed(job: Job, outcome: Outcome, waited: boolean): void;
  /** An agent has finished with a job's buffer. */
  spent(buffer: ArrayBuffer): void;
  changed(): void;
  failed(error: Error): void;
}

interface Flight {
  job: Job;
  agent: Worker;
  footprint?: Footprint;
  started: boolean;
  waited: boolean;
}

/** Runs jobs on agent threads: side by side where they touch different rows, and committed in order. */
export class Dispatcher {
  private readonly agents: Worker[] = [];
  private readonly idleAgents: Worker[] = [];
  private readonly flights: Flight[] = [];
  private readonly firstConnection = deferred();
  private readonly growth = new AgentGrowth();
  private definitions?: Definitions;
  private limit = 1;
  private wary = false;
  private stalled = false;
  private halted = false;
  private usualMs = 0;
  private stallTimer?: NodeJS.Timeout;

  constructor(
    private readonly settings: AgentSettings,
    private readonly events: DispatcherEvents,
  ) {}

  /** Resolves once an agent is connected. The others are started when there is work for them. */
  start(agents: number): Promise<void> {
    for (let i = 0; i < Math.min(FIRST_AGENTS, agents); i++) this.idleAgents.push(this.spawn());
    return this.firstConnection.promise;
  }

  get isIdle(): boolean {
    return this.flights.length === 0;
  }

  /** Jobs that only wait for each other gain nothing from more threads. */
  get hasRoom(): boolean {
    const started = this.flights.filter((flight) => flight.started).length;
    if (this.isIdle) return true;
    if (this.flights.length >= Math.min(this.limit, 2 * started)) return false;
    return this.idleAgents.length > 0 || this.growth.isWorthwhile();
  }

  /** Only while idle. */
  define(definitions: Definitions, agents: number): void {
    this.definitions = definitions;
    this.limit = agents;
    for (const agent of this.agents) post(agent, { type: 'define', definitions });
  }

  submit(job: Job): void {
    const oldest = this.isIdle;
    const agent = this.idleAgents.pop() ?? this.spawn();
    this.flights.push({ job, agent, started: oldest, waited: false });
    const message: ToAgent = { type: 'run', job, oldest, wary: this.wary };
    agent.postMessage(message, job.kind === 'drain' ? [] : [job.bytes.buffer]);
    if (oldest) this.watchForStall();
  }

  /** Ending a thread closes its connection, which rolls back whatever it had not committed. */
  async close(): Promise<void> {
    this.halted = true;
    clearTimeout(this.stallTimer);
    this.firstConnection.resolve();
    await Promise.all(this.agents.map(dismiss));
  }

  private spawn(): Worker {
    // Further agents are added where the target is what apply waits for, so they can trade speed for memory.
    const resourceLimits = { maxYoungGenerationSizeMb: this.agents.length < FIRST_AGENTS ? 48 : 12 };
    const agent = new Worker(new URL('./agent-thread.js', import.meta.url), {
      workerData: this.settings,
      resourceLimits,
    });
    agent.on('message', (message: FromAgent) => this.halted || this.receive(agent, message));
    agent.on('error', this.events.failed);
    if (this.definitions) post(agent, { type: 'define', definitions: this.definitions });
    this.agents.push(agent);
    this.growth.grew();
    return agent;
  }

  private receive(agent: Worker, message: FromAgent): void {
    if (message.type === 'connected') this.firstConnection.resolve();
    else if (message.type === 'failed')
      this.events.failed(new (message.permanent ? PermanentFailure : Error)(message.message));
    else if (message.type === 'prepared')
      this.flights.find((flight) => flight.agent === agent)!.footprint = message.footprint;
    else {
      if (message.spent) this.events.spent(message.spent);
      this.finish(message.outcome);
    }
    if (this.halted) return;
    this.startIndependent();
    this.events.changed();
  }

  private finish(outcome: Outcome): void {
    const { job, agent, waited } = this.flights.shift()!;
    clearTimeout(this.stallTimer);
    this.idleAgents.push(agent);
    this.stalled = false;
    this.usualMs += (outcome.writeMs - this.usualMs) / 4;
    this.wary = Object.keys(outcome.exceptions).length > 0;
    // Younger jobs were prepared for a queue that was running and tables that were active.
    this.halted = outcome.stop !== undefined || outcome.disabled.length > 0;
    const next = this.flights[0];
    if (next && !this.halted) {
      next.started = true;
      post(next.agent, { type: 'oldest', wary: this.wary });
      this.watchForStall();
    }
    this.events.committed(job, outcome, waited);
  }

  private startIndependent(): void {
    if (this.wary || this.stalled) return;
    const older: Footprint[] = [];
    for (const flight of this.flights) {
      const { footprint } = flight;
      if (!footprint) return;
      if (!flight.started) {
        const contested = contestedKeys(footprint, older);
        flight.started = contested !== undefined;
        flight.waited ||= contested?.length !== 0;
        if (contested) post(flight.agent, { type: 'start', contested });
      }
      older.push(footprint);
    }
  }

  /** The oldest may be waiting for a younger one's lock while that waits for its commit: a deadlock that no database sees. */
  private watchForStall(): void {
    this.stallTimer = setTimeout(
      () => {
        this.stalled = true;
        for (const { agent, started } of this.flights.slice(1)) if (started) post(agent, { type: 'yield' });
      },
      Math.max(STALL_MS, 3 * this.usualMs),
    );
  }
}

/** It is asked first, since a connection may be a child process that only its own thread can reap. */
function dismiss(agent: Worker): Promise<unknown> {
  if (agent.threadId < 0) return Promise.resolve();
  post(agent, { type: 'close' });
  const timer = setTimeout(() => agent.terminate(), CLOSE_MS);
  return new Promise((resolve) => agent.once('exit', resolve)).finally(() => clearTimeout(timer));
}

function post(agent: Worker, message: ToAgent): void {
  agent.postMessage(message);
}
