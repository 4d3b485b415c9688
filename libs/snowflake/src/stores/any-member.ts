import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { SnowflakeError } from '../id/error.js';
import type { StoreConnection } from '../lease/store.js';

/**
 * Start-up tries to connect twice. The two limits together outlast the 10 s that ZooKeeper usually
 * waits for a silent leader.
 */
export const CLUSTER_CONNECT_TIMEOUT_MS = 8000;
/**
 * The delay before one more member is tried, and also before a failed member is tried again. Each
 * attempt on a silent etcd member holds a socket.
 */
const TURN_MS = 250;

/** A connection to one member. Its `ready()` is called once, and succeeds if the member works. */
export type Member = StoreConnection & Required<Pick<StoreConnection, 'ready'>>;

/** A connection to a cluster, through whichever member is ready first. */
export class AnyMember<Address> implements StoreConnection {
  readonly #open = new Set<Member>();
  readonly #closing = new AbortController();
  #chosen: Promise<Member> | undefined;

  constructor(
    private readonly addresses: Address[],
    private readonly connect: (address: Address) => Member,
  ) {}

  async ready(): Promise<void> {
    await this.#member();
  }

  read: StoreConnection['read'] = async (namespace, keys) => {
    const member = await this.#member();
    try {
      return await member.read(namespace, keys);
    } catch (error) {
      if (error instanceof SnowflakeError) throw error;
      // The member may have restarted since the last request. Others may still work, so search
      // again.
      this.#chosen = undefined;
      this.#drop(member);
      return (await this.#member()).read(namespace, keys);
    }
  };

  compareAndSet: StoreConnection['compareAndSet'] = async (write) =>
    (await this.#member()).compareAndSet(write);

  async close(): Promise<void> {
    this.#closing.abort();
    for (const member of this.#open) this.#drop(member);
  }

  #member(): Promise<Member> {
    return (this.#chosen ??= this.#search().catch((error: unknown) => {
      this.#chosen = undefined;
      throw error;
    }));
  }

  /**
   * Finds a member that works. It fails when every member has failed, or when one gives a refusal
   * that all would give, such as a wrong login. While one member is silent, the others are retried,
   * since it may be the leader and they may be electing a new one.
   */
  async #search(): Promise<Member> {
    const search = new AbortController();
    const signal = AbortSignal.any([search.signal, this.#closing.signal]);
    const count = this.addresses.length;
    const first = randomInt(count);
    const failed = new Set<number>();

    const keepTrying = async (address: Address, index: number): Promise<Member> => {
      const turn = (index + first) % count;
      if (turn > 0) await sleep(turn * TURN_MS, undefined, { signal });
      for (; ; await sleep(TURN_MS, undefined, { signal })) {
        signal.throwIfAborted();
        const member = this.connect(address);
        this.#open.add(member);
        try {
          await member.ready();
          return member;
        } catch (error) {
          this.#drop(member);
          if (error instanceof SnowflakeError || failed.add(index).size === count) throw error;
        }
      }
    };

    let winner: Member | undefined;
    try {
      return (winner = await Promise.race(this.addresses.map(keepTrying)));
    } finally {
      search.abort();
      for (const member of this.#open) if (member !== winner) this.#drop(member);
    }
  }

  #drop(member: Member): void {
    if (this.#open.delete(member)) void member.close();
  }
}
