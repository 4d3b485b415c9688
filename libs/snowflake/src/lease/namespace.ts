import { invalidOption } from '../id/error.js';

export const DEFAULT_NAMESPACE = 'default';

/** A namespace becomes part of a file path, an etcd key and a ZooKeeper path. */
export function checkNamespace(namespace: unknown): string {
  if (typeof namespace === 'string' && /^\w[\w.-]{0,99}$/.test(namespace)) return namespace;
  throw invalidOption(
    'namespace must be 1 to 100 letters, digits, "_", "." or "-", and not start with "." or "-".',
  );
}
