import type { ModulesContainer } from '@nestjs/core';

type NestModule = NonNullable<ReturnType<ModulesContainer['get']>>;
export type ProviderWrapper = NonNullable<ReturnType<NestModule['providers']['get']>>;

export function providersOf(modules: ModulesContainer): ProviderWrapper[] {
  return [...modules.values()].flatMap((module) => [...module.providers.values()]);
}

/** Waits for one provider. Nest starts to build all of them at once, before any is done. */
export async function whenBuilt(provider: ProviderWrapper): Promise<void> {
  const error: unknown = await provider.settlementSignal?.asPromise();
  if (error) throw error;
}

export function onProviderFailure(
  modules: ModulesContainer,
  listener: (error: unknown) => void,
): void {
  Promise.all(providersOf(modules).map(whenBuilt)).catch(listener);
}
