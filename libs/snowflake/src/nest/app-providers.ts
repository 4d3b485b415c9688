import { Inject, type InjectionToken } from '@nestjs/common';
import { ModuleRef, type ModulesContainer } from '@nestjs/core';
import type { AppProvider } from '../generator/orm-plugin.js';

/** The providers of every module, exported or not, apart from those declared with a scope. */
export function providersOf(modules: ModulesContainer): AppProvider[] {
  return [...modules.values()].flatMap((module) => {
    const moduleRef = module.getProviderByKey<ModuleRef>(ModuleRef).instance;
    const singletons = [...module.providers.values()].filter(({ scope }) => !scope);
    return singletons.map((provider) => ({
      token: provider.token,
      injects: provider.inject ?? [],
      instance: () => provider.instance,
      built: () =>
        whenBuilt(moduleRef, provider.token).catch((error: unknown) => {
          // One that depends on the request is not built at start-up, which is no failure.
          if (provider.isDependencyTreeStatic()) throw error;
        }),
    }));
  });
}

/** Waits for a provider of a module, without making the caller depend on it. */
export async function whenBuilt<T>(moduleRef: ModuleRef, token: InjectionToken): Promise<T> {
  class Consumer {
    // As a constructor's parameter, a request-scoped provider would be awaited for ever.
    @Inject(token) instance!: T;
  }
  return (await moduleRef.create(Consumer)).instance;
}
