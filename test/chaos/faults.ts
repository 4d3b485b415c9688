import { setTimeout as sleep } from 'node:timers/promises';
import { stopProcess } from '../support/processes.js';
import type { ProxyMode } from '../support/proxy.js';
import type { StoreServer } from '../support/stores.js';
import type { Slot } from './slot.js';

export type Pick = <T>(choices: T[]) => T;

export interface Fault {
  name: string;
  /** It acts on the server rather than on one host. */
  onServer?: boolean;
  /** Ends when the fault has been undone. */
  run(slot: Slot): Promise<void>;
}

const YEAR_SECONDS = 365 * 24 * 3600;
/** Enough for a closing process to time out on a renewal, a release and the disconnect. */
const EXIT_TIMEOUT_MS = 30_000;

export function faultsFor(server: StoreServer, pick: Pick): Fault[] {
  const { kind } = server.address;
  const aWhile = () => sleep(pick([200, 700, 1500, 2500]));
  // A store with no clock follows a leap, which would retire the worker ID for that long.
  const hasClock = ['postgres', 'mysql', 'mariadb', 'redis'].includes(kind);
  const steps = [-0.003, -0.5, -2, -5, -3600, 0.5, 2, hasClock ? YEAR_SECONDS : 3];

  const restart = (signal: NodeJS.Signals) => async (slot: Slot) => {
    const hang = setTimeout(() => {
      slot.crashes.push('no exit after close()');
      slot.child.kill('SIGKILL');
    }, EXIT_TIMEOUT_MS);
    await stopProcess(slot.child, signal);
    clearTimeout(hang);
    // The successor starts with its clock behind.
    slot.clock.set(pick([0, -0.5, -2]));
    slot.spawn();
    await aWhile();
    slot.clock.set(0);
  };
  const network = (mode: ProxyMode): Fault => ({
    name: `proxy ${mode}`,
    async run({ proxies }) {
      for (const proxy of proxies) proxy.set(mode);
      await aWhile();
      for (const proxy of proxies) proxy.set('pass');
    },
  });
  const outage = (name: string, crash: () => Promise<unknown>): Fault => ({
    name,
    onServer: true,
    async run() {
      await crash();
      await aWhile();
      await server.resume?.();
      // Time to serve again, so that outages do not run together.
      await sleep(6000);
    },
  });

  const faults: Fault[] = [
    { name: 'kill -9', run: restart('SIGKILL') },
    { name: 'clean restart', run: restart('SIGTERM') },
    {
      name: 'SIGSTOP',
      async run({ child }) {
        child.kill('SIGSTOP');
        await aWhile();
        child.kill('SIGCONT');
      },
    },
    {
      name: 'clock step',
      async run({ clock }) {
        clock.set(pick(steps));
        await aWhile();
        clock.set(0);
      },
    },
  ];
  if (server.crash) {
    faults.push(network('drop'), network('stall'), network('mute'));
    faults.push(outage('server restart', server.crash));
  }
  if (server.crashLeader) faults.push(outage('leader loss', server.crashLeader));
  if (server.silence) {
    faults.push(outage('silent member', async () => server.silence?.(pick([0, 1, 2]))));
  }
  return faults;
}
