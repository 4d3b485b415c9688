/** One value for the whole process, which can load both the ESM and the CommonJS copy. */
export function processWide<T>(name: string, value: T): T {
  const shared = globalThis as Record<symbol, T | undefined>;
  return (shared[Symbol.for(`nestjs-snowflake-id.${name}`)] ??= value);
}
