import { once } from 'node:events';
import { describe, expect, it, jest } from '@jest/globals';
import {
  ClassSerializerInterceptor,
  Controller,
  Logger,
  StreamableFile,
  UseFilters,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { APP_INTERCEPTOR } from '@nestjs/core';
import { IoAdapter } from '@nestjs/platform-socket.io';
import { WsAdapter } from '@nestjs/platform-ws';
import { Test } from '@nestjs/testing';
import { SubscribeMessage, WebSocketGateway, WsException } from '@nestjs/websockets';
import { Exclude } from 'class-transformer';
import { ParseSnowflakePipe, SnowflakeInterceptor } from 'nestjs-snowflake-id';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { firstValueFrom, of, throwError, toArray } from 'rxjs';
import { io } from 'socket.io-client';
import { WebSocket } from 'ws';
import { eventually, freePort } from '../../support/processes.js';
import { ADAPTERS, ID, isNest12, startApp, TEXT } from '../apps.js';

// Nest 11 serves no WebSockets if this package loads before @nestjs/core, and Jest loads static
// imports in no fixed order.
const { ClientProxyFactory, EventPattern, MessagePattern, Payload, RpcException, Transport } =
  await import('@nestjs/microservices');

class User {
  id = ID;
  @Exclude() password = 'secret';
}

const refusing = (error: Error) => UseGuards({ canActivate: () => throwError(() => error) });
const filtering = (reply: (error: unknown) => unknown) => UseFilters({ catch: reply });
const rethrow = (error: unknown) => throwError(() => error);

@WebSocketGateway()
class Gateway {
  @SubscribeMessage('guarded') @refusing(new WsException({ id: ID })) guarded() {}
  @SubscribeMessage('allowed') @UseGuards({ canActivate: () => of(true) }) allowed() {
    return ID;
  }
  @SubscribeMessage('user') @UseInterceptors(ClassSerializerInterceptor) user() {
    return { event: 'user', data: new User() };
  }
  @SubscribeMessage('marked')
  @UseInterceptors(ClassSerializerInterceptor, SnowflakeInterceptor)
  marked() {
    return new User();
  }
  @SubscribeMessage('bare') bare() {
    return ID;
  }
  @SubscribeMessage('binary') binary() {
    return { id: ID, bytes: Buffer.from('a') };
  }
  @SubscribeMessage('fail') fail() {
    throw new WsException({ id: ID });
  }
}

describe.each(ADAPTERS)('WebSocket replies on %s', (adapter) => {
  it('are converted over ws', async () => {
    await using server = await startApp(adapter, { providers: [Gateway] }, (app) =>
      app.useWebSocketAdapter(new WsAdapter(app.getHttpServer())),
    );
    const socket = new WebSocket(server.url.replace('http', 'ws'));
    await once(socket, 'open');
    const ask = async (event: string) => {
      socket.send(JSON.stringify({ event }));
      return JSON.parse(String((await once(socket, 'message'))[0]));
    };
    expect(await ask('user')).toEqual({ event: 'user', data: { id: TEXT } });
    expect(await ask('bare')).toBe(TEXT);
    // Earlier versions send no exception over ws.
    if (isNest12) {
      expect(await ask('fail')).toEqual({ event: 'exception', data: { id: TEXT } });
      const logged = jest.spyOn(Logger.prototype, 'error');
      socket.send(JSON.stringify({ event: 'guarded' }));
      await eventually(() => expect(logged.mock.calls.join()).toContain('serialize a BigInt'));
      logged.mockRestore();
    }
    socket.close();
  });

  it('are converted for a marked handler under interceptor: false', async () => {
    const imports = [SnowflakeTestingModule.forRoot({ interceptor: false })];
    await using server = await startApp(adapter, { imports, providers: [Gateway] }, (app) =>
      app.useWebSocketAdapter(new IoAdapter(app.getHttpServer())),
    );
    const socket = io(server.url, { transports: ['websocket'], reconnection: false });
    expect(await socket.emitWithAck('marked')).toEqual({ id: TEXT });
    socket.close();
  });

  it('are converted over socket.io', async () => {
    await using server = await startApp(adapter, { providers: [Gateway] }, (app) =>
      app.useWebSocketAdapter(new IoAdapter(app.getHttpServer())),
    );
    const socket = io(server.url, { transports: ['websocket'], reconnection: false });
    const ask = (event: string, answer: string) =>
      new Promise((resolve) => socket.once(answer, resolve).emit(event));
    expect(await ask('user', 'user')).toEqual({ id: TEXT });
    expect(await ask('fail', 'exception')).toEqual({ id: TEXT });
    expect(await ask('guarded', 'exception')).toEqual({ id: TEXT });
    expect(await socket.emitWithAck('allowed')).toBe(TEXT);
    expect(await socket.emitWithAck('bare')).toBe(TEXT);
    expect(await socket.emitWithAck('binary')).toEqual({ id: TEXT, bytes: Buffer.from('a') });
    socket.close();
  });
});

let received: unknown[] = [];

@Controller()
class Handlers {
  @MessagePattern('user') user() {
    return new User();
  }
  @MessagePattern('many') many() {
    return of({ id: ID }, ID);
  }
  @MessagePattern('fail') fail() {
    throw new RpcException({ id: ID });
  }
  @MessagePattern('guarded') @refusing(new RpcException({ id: ID })) guarded() {}
  @MessagePattern('denied') @UseGuards({ canActivate: () => of(false) }) denied() {}
  @MessagePattern('filtered') @filtering(rethrow) filtered() {
    return rethrow({ id: ID });
  }
  @MessagePattern('whole') @filtering(rethrow) whole() {
    throw new RpcException({ id: ID });
  }
  @EventPattern('seen') @filtering((error) => received.push(error)) seen(
    @Payload(ParseSnowflakePipe) id: bigint,
  ) {
    received.push(id);
    // Nothing is sent back, so this need not be JSON. The serializer leaves a file alone.
    const circular: any = new StreamableFile(Buffer.alloc(0));
    return (circular.self = circular);
  }
}

const metadata = {
  controllers: [Handlers],
  providers: [{ provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor }],
};
const hybrid = async (tcp: object) => {
  const { app } = await startApp('express', metadata, (app) => {
    app.connectMicroservice(tcp, { inheritAppConfig: true });
    return app.startAllMicroservices();
  });
  return app;
};
const standalone = async (tcp: object) => {
  const imports = [SnowflakeTestingModule.forRoot()];
  const module = await Test.createTestingModule({ imports, ...metadata }).compile();
  const app = module.createNestMicroservice({ ...tcp, logger: false });
  await app.listen();
  return app;
};

it.each([
  ['a microservice', standalone],
  ['a hybrid app with inheritAppConfig', hybrid],
])('converts the replies of %s', async (_, start) => {
  const options = { host: '127.0.0.1', port: await freePort() };
  const app = await start({ transport: Transport.TCP, options });
  const client = ClientProxyFactory.create({ transport: Transport.TCP, options });
  const ask = (pattern: string) => firstValueFrom(client.send(pattern, {}).pipe(toArray()));
  try {
    expect(await ask('user')).toEqual([{ id: TEXT }]);
    expect(await ask('many')).toEqual([{ id: TEXT }, TEXT]);
    await expect(ask('fail')).rejects.toEqual({ id: TEXT });
    await expect(ask('guarded')).rejects.toEqual({ id: TEXT });
    await expect(ask('denied')).rejects.toMatchObject({ message: 'Forbidden resource' });
    await expect(ask('filtered')).rejects.toEqual({ id: TEXT });
    await expect(ask('whole')).rejects.toMatchObject({ error: { id: TEXT } });
    received = [];
    client.emit('seen', TEXT);
    await eventually(() => expect(received).toContain(ID));
    await ask('user');
    expect(received).toEqual([ID]);
  } finally {
    client.close();
    await app.close();
  }
});
