import { expect, it, jest } from '@jest/globals';
import { SnowflakeService } from 'nestjs-snowflake-id';
import { startApp } from '../apps.js';

it.each(['a hook', 'middleware', "a plugin's middleware"])(
  'holds a request on Fastify ahead of %s',
  async (place) => {
    const steps: string[] = [];
    const step = (_: unknown, __: unknown, next: () => void) => (steps.push('app'), next());
    await using server = await startApp('fastify', {}, (app) => {
      const fastify = app.getHttpAdapter().getInstance();
      if (place === 'a hook') fastify.addHook('onRequest', step);
      if (place === 'middleware') app.use(step);
      fastify.register(async (plugin: any) => {
        if (place === "a plugin's middleware") plugin.use(step);
        plugin.get('/', async () => 'served');
      });
    });
    jest.spyOn(server.app.get(SnowflakeService), 'afterFreeze').mockImplementationOnce(async () => {
      await new Promise(setImmediate);
      steps.push('renewed');
    });
    expect((await server.get('/')).text).toBe('served');
    expect(steps).toEqual(['renewed', 'app']);
  },
);
