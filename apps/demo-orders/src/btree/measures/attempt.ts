import pg from 'pg';
import { reasonOf } from '../reason.js';

/** Stands for a measure that this role or this server cannot give. */
export class Unavailable {
  constructor(readonly reason: string) {}
}

export type Reading<T> = T | Unavailable;

/** A refusal by the server becomes the reason. Any other failure ends the run. */
export async function attempt<T>(read: () => Promise<Reading<T>>): Promise<Reading<T>> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof pg.DatabaseError) return new Unavailable(reasonOf(error));
    throw error;
  }
}

export function pick<T, Field extends keyof T>(
  reading: Reading<T>,
  field: Field,
): Reading<T[Field]> {
  return reading instanceof Unavailable ? reading : reading[field];
}
