// Hybrid apps without inheritAppConfig, whose microservices get none of the app's global enhancers.
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from '@jest/globals';
import {
  ClassSerializerInterceptor,
  Controller,
  Get,
  Scope,
  UseInterceptors,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import {
  ClientProxyFactory,
  EventPattern,
  GrpcMethod,
  GrpcStreamCall,
  MessagePattern,
  RpcException,
  Transport,
} from '@nestjs/microservices';
import { Exclude, Transform } from 'class-transformer';
import { SnowflakeInterceptor } from 'nestjs-snowflake-id';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { firstValueFrom, map, of, toArray } from 'rxjs';
import { freePort } from '../../support/processes.js';
import { ID, startApp, TEXT } from '../apps.js';

class Order {
  id = ID;
  @Transform(({ value }) => typeof value) text = ID;
  @Exclude() secret = 'secret';
}

class Spread extends Order {
  toJSON() {
    return Object.assign({}, this);
  }
}

async function startHybrid(metadata: object, transport: any, configure?: (service: any) => void) {
  const server = await startApp('express', metadata, (app) => {
    const service = app.connectMicroservice(transport);
    configure?.(service);
    return app.startAllMicroservices();
  });
  const client: any = ClientProxyFactory.create(transport);
  return {
    get: server.get,
    client,
    ask: (pattern: string) => firstValueFrom(client.send(pattern, {})),
    async [Symbol.asyncDispose]() {
      await client.close();
      await server.app.close();
    },
  };
}

const tcp = async () => ({
  transport: Transport.TCP,
  options: { host: '127.0.0.1', port: await freePort() },
});

@Controller()
class Plain {
  @Get('both') @MessagePattern('both') both() {
    return ID;
  }
  @MessagePattern('order') @UseInterceptors(ClassSerializerInterceptor) order() {
    return new Order();
  }
  @MessagePattern('fail') fail() {
    throw new RpcException({ id: ID });
  }
  @MessagePattern('marked') @UseInterceptors(SnowflakeInterceptor) marked() {
    return { id: ID };
  }
  @Get('route') route() {}
  @EventPattern('event') event() {}
}

@Controller()
@UseInterceptors(ClassSerializerInterceptor)
class Serialized {
  @Get('serialized') @MessagePattern('serialized') order() {
    return new Order();
  }
}

const interceptorsOf = (target: object) => Reflect.getMetadata('__interceptors__', target) ?? [];

describe('over TCP', () => {
  it("converts replies and exceptions, after the controller's and the handler's interceptors", async () => {
    await using app = await startHybrid({ controllers: [Plain, Serialized] }, await tcp());
    const order = { id: TEXT, text: 'bigint' };
    expect(await app.ask('both')).toBe(TEXT);
    expect(await app.ask('order')).toEqual(order);
    expect(await app.ask('serialized')).toEqual(order);
    await expect(app.ask('fail')).rejects.toEqual({ id: TEXT });
    expect((await app.get('/both')).text).toBe(`"${TEXT}"`);
    expect((await app.get('/serialized')).text).toBe(JSON.stringify(order));
  });

  it('binds nothing to routes and events, and once to a handler that several apps share', async () => {
    for (const _ of [1, 2]) await (await startApp('express', { controllers: [Plain] })).app.close();
    const method = (name: string) => Reflect.get(Plain.prototype, name);
    const targets = [Plain, method('route'), method('event'), method('both')];
    expect(targets.map((target) => interceptorsOf(target).length)).toEqual([0, 0, 0, 1]);
  });

  // Nest reads the enhancers of a request-scoped controller at each call, so late ones count.
  @Controller({ scope: Scope.REQUEST })
  class Scoped {
    @MessagePattern('orders') orders() {
      return [new Order(), new Spread()];
    }
    @MessagePattern('unmarked') unmarked() {
      return ID;
    }
  }

  it("leaves a serializer of the microservice's own able to hide fields", async () => {
    await using app = await startHybrid({ controllers: [Scoped] }, await tcp(), (service) =>
      service.useGlobalInterceptors(new ClassSerializerInterceptor(new Reflector())),
    );
    const order = { id: TEXT, text: 'string' };
    expect(await app.ask('orders')).toEqual([order, order]);
  });

  it('converts only marked handlers under interceptor: false', async () => {
    const imports = [SnowflakeTestingModule.forRoot({ interceptor: false })];
    const intercept = (context: any, next: any) =>
      next.handle().pipe(map((reply) => (context.getClass() === Scoped ? typeof reply : reply)));
    const metadata = { imports, controllers: [Plain, Scoped] };
    await using app = await startHybrid(metadata, await tcp(), (service) =>
      service.useGlobalInterceptors({ intercept }),
    );
    expect(await app.ask('marked')).toEqual({ id: TEXT });
    expect(await app.ask('unmarked')).toBe('bigint');
  });
});

describe('over gRPC', () => {
  @Controller()
  class Orders {
    @GrpcMethod() @UseInterceptors(ClassSerializerInterceptor) one() {
      return new Order();
    }
    @GrpcMethod() many() {
      return of({ id: ID, probe: ID }, { id: ID + 2n });
    }
    @GrpcMethod() circular() {
      const order = { id: ID, items: [] as unknown[] };
      order.items.push({ order });
      return order;
    }
    @GrpcStreamCall() raw(_: unknown, reply: (error: null, order: object) => void) {
      reply(null, { id: TEXT });
    }
  }

  it('gives the encoder strings, or fails the call', async () => {
    const options = {
      url: `127.0.0.1:${await freePort()}`,
      package: 'shop',
      protoPath: fileURLToPath(new URL('orders.proto', import.meta.url)),
      loader: { longs: String },
      channelOptions: { 'grpc.enable_http_proxy': 0 },
    };
    await using app = await startHybrid(
      { controllers: [Orders] },
      { transport: Transport.GRPC, options },
    );
    const orders = app.client.getService('Orders');
    expect(await firstValueFrom(orders.one({}))).toEqual({ id: TEXT, text: 'bigint' });
    expect(await firstValueFrom(orders.many({}).pipe(toArray()))).toEqual([
      { id: TEXT, probe: Buffer.from(TEXT, 'base64') },
      { id: String(ID + 2n) },
    ]);
    // The encoder would follow only the fields of the message, and so meet the bigint.
    await expect(firstValueFrom(orders.circular({}))).rejects.toThrow('Internal server error');
    // Behind an interceptor, Nest 10.0 would never call this handler.
    expect(await firstValueFrom(orders.raw(of({})))).toEqual({ id: TEXT });
  });
});
