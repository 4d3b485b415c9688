export interface Deferred<T> {
  promise: Promise<T>;
  resolve: (value: T) => void;
  reject: (error: unknown) => void;
}

/** `Promise.withResolvers`, which Node 20 lacks. A rejection that nobody awaits is harmless. */
export function deferred<T>(): Deferred<T> {
  let resolvers!: Omit<Deferred<T>, 'promise'>;
  const promise = new Promise<T>((resolve, reject) => (resolvers = { resolve, reject }));
  promise.catch(() => {});
  return { promise, ...resolvers };
}
