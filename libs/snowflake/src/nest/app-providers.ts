import { Inject, type InjectionToken } from '@nestjs/common';
import { ModuleRef, type ModulesContainer } from '@nestjs/core';
import { unsupportedVersion } from '../id/unsupported.js';
import type { AppProvider } from '../typeorm/start-up/nest-app.js';

/** Lists the providers of every module, exported or not. Those with a scope are left out. */
export function providersOf(modules: ModulesContainer): AppProvider[] {
  return [...modules.values()].flatMap((module) => {
    // Nest's record of a provider is not public. Every module has this one, so it is the sample.
    const sample = module.providers?.get(ModuleRef);
    const moduleRef = sample?.instance as ModuleRef | undefined;
    if (!moduleRef || sample?.token !== ModuleRef || !sample.isDependencyTreeStatic) {
      throw unsupportedVersion('Nest', "the list of a module's providers");
    }
    const singletons = [...module.providers.values()].filter(({ scope }) => !scope);
    return singletons.map((provider) => ({
      token: provider.token,
      injects: provider.inject ?? [],
      instance: () => provider.instance,
      built: () =>
        whenBuilt(moduleRef, provider.token).catch((error: unknown) => {
          // A provider that depends on the request cannot be built at start-up. That is not a
          // failure.
          if (provider.isDependencyTreeStatic()) throw error;
        }),
    }));
  });
}

/** Waits for a provider of a module, without making the caller depend on it. */
export async function whenBuilt<T>(moduleRef: ModuleRef, token: InjectionToken): Promise<T> {
  class Consumer {
    // The provider is injected as a property. As a constructor's parameter, a request-scoped one
    // would make Nest wait for ever.
    @Inject(token) instance!: T;
  }
  return (await moduleRef.create(Consumer)).instance;
}
