import { ID } from '../apps.js';

/** A reply with a field to hide, and a getter that a plain copy would lose. */
export class Account {
  readonly #owner = ID;
  id = ID;
  password = 'secret';
  get owner() {
    return this.#owner;
  }
}
