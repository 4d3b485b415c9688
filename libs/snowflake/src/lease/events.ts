import { invalidArgument } from '../id/error.js';

/** Each event with the level at which it is logged. The levels are Nest's logger methods. */
const LEVELS = {
  leaseTooLong: 'warn',
  leaseWaiting: 'warn',
  leaseAcquired: 'log',
  poolCrowded: 'warn',
  storeLostWrites: 'warn',
  renewalFailed: 'warn',
  leaseLapsed: 'error',
  leaseLost: 'error',
  leaseRecovered: 'log',
  leaseReleased: 'log',
  releaseFailed: 'warn',
  clockRollback: 'warn',
  clockAlarm: 'error',
  clockRecovered: 'log',
  layoutEnding: 'warn',
} as const;

export type SnowflakeEventName = keyof typeof LEVELS;

export interface SnowflakeEvent {
  name: SnowflakeEventName;
  level: 'log' | 'warn' | 'error';
  message: string;
}

export type SnowflakeListener = (event: SnowflakeEvent) => void;

/** @internal */
export class Events {
  readonly #subscriptions = new Set<{ name: string; listener: SnowflakeListener }>();

  on(name: SnowflakeEventName | '*', listener: SnowflakeListener): () => void {
    if (name !== '*' && !Object.hasOwn(LEVELS, name)) {
      throw invalidArgument(
        `There is no event "${name}". Use "*" or one of: ${Object.keys(LEVELS).join(', ')}.`,
      );
    }
    const subscription = { name, listener };
    this.#subscriptions.add(subscription);
    return () => void this.#subscriptions.delete(subscription);
  }

  /** A warning or error with no listener becomes a process warning, so that it is never missed. */
  emit(name: SnowflakeEventName, message: string): void {
    const event: SnowflakeEvent = { name, level: LEVELS[name], message };
    const listening = [...this.#subscriptions].filter((it) => it.name === name || it.name === '*');
    if (listening.length === 0 && event.level !== 'log') warn(message);
    // Listeners run after the current call, so one that throws or takes an ID cannot disturb it.
    for (const { listener } of listening) {
      Promise.resolve(event)
        .then(listener)
        .catch((error: unknown) => warn(`A listener for ${name} failed: ${String(error)}`));
    }
  }
}

function warn(message: string): void {
  process.emitWarning(message, 'SnowflakeWarning');
}
