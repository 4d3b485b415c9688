// Drives real generators through random faults, and checks uniqueness, order and recovery.
import fc from 'fast-check';
import type { Generator } from '../../libs/snowflake/src/generator/generator.js';
import { SnowflakeError } from '../../libs/snowflake/src/id/error.js';
import { defineLayout } from '../../libs/snowflake/src/id/layout.js';
import { SimulatedStore } from './store.js';
import { Machine, type Network, START, World } from './world.js';

export const RUNS = Number(process.env.SIMULATION_RUNS ?? 500);

const SLOTS = 4;
const LEASE_MS = 1000;
// Long ticks and a short sequence, so that two holders of one time soon make the same ID.
const layout = defineLayout({ tickMs: 100, sequenceBits: 2 });

const slot = fc.nat(SLOTS - 1);
const duration = fc.constantFrom(1, 3, 40, 150, 400, 900, 1300, 2500, 4000);
const signed = fc.tuple(duration, fc.constantFrom(-1, 1)).map(([ms, sign]) => ms * sign);
const networks: Network[] = [
  'up',
  'up',
  'down',
  'silent',
  'losesWriteReplies',
  'losesSomeWriteReplies',
];
const event = fc.oneof(
  fc.record({ kind: fc.constant('jump'), slot, ms: signed }),
  fc.record({ kind: fc.constantFrom('storeJump', 'storeGlitch'), ms: signed }),
  fc.record({ kind: fc.constant('storeRestart') }),
  fc.record({ kind: fc.constantFrom('pause', 'suspend'), slot, ms: duration }),
  fc.record({ kind: fc.constantFrom('crash', 'close', 'close', 'idle'), slot }),
  fc.record({ kind: fc.constant('network'), slot, state: fc.constantFrom(...networks) }),
  fc.record({
    kind: fc.constantFrom('requestDelay', 'writeDelay', 'replyDelay'),
    slot,
    ms: fc.oneof(fc.constant(0), duration),
  }),
);

const scenario = fc.record({
  seed: fc.nat(),
  storeHasClock: fc.boolean(),
  storeHasMark: fc.boolean(),
  highestWorkerId: fc.nat(1),
  lazyShare: fc.constantFrom(0, 0.5, 1),
  network: fc.constantFrom<Network>('up', 'losesSomeWriteReplies'),
  clockRollback: fc.constantFrom('tiered', 'tiered', 'throw', 'wait'),
  steps: fc.array(fc.tuple(event, fc.constantFrom(0, 10, 100, 300, 700)), {
    minLength: 30,
    maxLength: 60,
  }),
});

type Scenario = typeof scenario extends fc.Arbitrary<infer T> ? T : never;

/** The code under test. A mutant passes its own. */
export interface Subject {
  Generator: typeof Generator;
  /** The last release's, for half of a fleet's processes. */
  Released?: typeof Generator;
  Store?: typeof SimulatedStore;
}

const WAYS_TO_TAKE = [
  (ids: Generator) => ids.nextId(),
  (ids: Generator) => BigInt(ids.nextString()),
  (ids: Generator) => BigInt(ids.nextString()),
  (ids: Generator) => BigInt(ids.nextString()),
  (ids: Generator) => ids.nextIds(1)[0],
];

type Process = ReturnType<Run['launch']>;

class Run {
  readonly world: World;
  readonly store: SimulatedStore;
  readonly issued = new Set<bigint>();
  readonly processes: Process[] = [];
  failure: Error | undefined;

  constructor(
    readonly subject: Subject,
    readonly scenario: Scenario,
  ) {
    this.world = new World(scenario.seed);
    this.store = new (subject.Store ?? SimulatedStore)(
      this.world,
      scenario.storeHasClock,
      scenario.storeHasMark,
    );
    while (this.processes.length < SLOTS) this.processes.push(this.launch(0));
  }

  launch(clockOffset: number) {
    const { highestWorkerId, clockRollback, network, lazyShare } = this.scenario;
    const machine = Object.assign(new Machine(this.world), { offset: clockOffset, network });
    const generator = new this.subject.Generator(
      {
        store: this.store.from(machine),
        workerIdRange: [0, highestWorkerId],
        leaseMs: LEASE_MS,
        maxWaitMs: 200,
        layout,
        clockRollback,
        lazy: this.world.random() < lazyShare,
      },
      machine,
    );
    generator.on('*', () => {});
    const idle = this.world.random() < 0.25;
    const process = { machine, generator, lastId: -1n, idle, waiting: false };
    const start = () =>
      void generator.start().catch(() => {
        if (generator.status().state !== 'closed') machine.schedule(100, start);
      });
    start();
    return process;
  }

  apply(step: Scenario['steps'][number][0]) {
    if (step.kind === 'storeRestart') return this.store.restart();
    if (!('slot' in step)) {
      this.store.offset += step.ms;
      if (step.kind === 'storeGlitch') this.world.after(300, () => (this.store.offset -= step.ms));
      return;
    }
    const process = this.processes[step.slot];
    const { machine, generator } = process;
    switch (step.kind) {
      case 'jump':
        return void (machine.offset += step.ms);
      case 'pause':
      case 'suspend':
        return machine[step.kind](step.ms);
      case 'idle':
        return void (process.idle = !process.idle);
      case 'network':
        return void (machine.network = step.state);
      case 'crash':
      case 'close':
        if (step.kind === 'close' && machine.running) void generator.close();
        else machine.crash();
        return void (this.processes[step.slot] = this.launch(machine.offset));
      default:
        return void (machine[step.kind] = step.ms);
    }
  }

  /** Lets time pass while every running process takes IDs. */
  async work(ms: number) {
    for (let left = ms; left >= 0; left -= 100) {
      await this.world.pass(Math.min(left, 100));
      for (const process of this.processes) {
        if (process.idle) continue;
        if (!this.takeId(process) && process.machine.running) this.waitForId(process);
      }
    }
    if (this.failure) throw this.failure;
  }

  /** As an insert does. The process takes no other ID meanwhile, so that their order is known. */
  waitForId(process: Process) {
    if (process.waiting || this.world.random() < 0.8) return;
    process.waiting = true;
    process.generator
      .nextIdsAsync(1)
      .then(([id]) => this.record(process, id))
      .catch((error) => error.unavailable || (this.failure ??= error))
      .finally(() => (process.waiting = false));
  }

  takeId(process: Process) {
    if (!process.machine.running || process.waiting) return false;
    let id;
    try {
      id = WAYS_TO_TAKE[this.issued.size % WAYS_TO_TAKE.length](process.generator);
    } catch (error) {
      if (error instanceof SnowflakeError && error.unavailable) return false;
      throw error;
    }
    this.record(process, id);
    return true;
  }

  record(process: Process, id: bigint) {
    if (this.issued.has(id)) throw new Error(`Duplicate ID ${id}`);
    if (id <= process.lastId) throw new Error(`ID ${id} went backwards`);
    this.issued.add((process.lastId = id));
  }

  /** Once the faults stop, every worker ID is in use again. */
  async checkRecovery() {
    const healthy = { offset: 0, network: 'up', requestDelay: 0, writeDelay: 0, replyDelay: 0 };
    for (const { machine } of this.processes) Object.assign(machine, healthy);
    await this.work(300);
    this.store.offset = 0;
    for (const deadline = this.world.time + 60_000; this.world.time < deadline;) {
      await this.work(500);
      const issuing = this.processes.filter((process) => this.takeId(process));
      const workerIds = new Set(issuing.map(({ generator }) => generator.status().workerId));
      if (workerIds.size > this.scenario.highestWorkerId) return;
    }
    throw new Error(`No recovery by ${new Date(START + this.world.time).toJSON()}`);
  }
}

/** Resolves to the first failure, if any, and the work done. */
export async function simulate(subject: Subject, numRuns: number, { shrink = true } = {}) {
  let ids = 0;
  const property = fc.asyncProperty(scenario, async (chosen) => {
    const run = new Run(subject, chosen);
    for (const [step, pauseMs] of chosen.steps) {
      run.apply(step);
      await run.work(pauseMs);
    }
    await run.checkRecovery();
    ids += run.issued.size;
  });
  const result = await fc.check(property, { seed: 1, numRuns, endOnFailure: !shrink });
  const report = result.failed ? fc.defaultReportMessage(result) : undefined;
  return { failure: result.errorInstance as Error | null, report, ids };
}
