import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { ApolloDriver } from '@nestjs/apollo';
import { ClassSerializerInterceptor } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import {
  Args,
  Field,
  GraphQLModule,
  InputType,
  ObjectType,
  Query,
  Resolver,
} from '@nestjs/graphql';
import { opaqueScalar } from 'nestjs-snowflake-id/graphql';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { ID, type RunningApp, startApp, TEXT } from '../apps.js';
import { ORDER, OrderId, PLAIN, USER, UserId } from '../opaque-ids.js';

const OrderScalar = opaqueScalar('OrderId', OrderId);
const UserScalar = opaqueScalar('UserId', UserId, { type: 'string' });

@ObjectType()
class Order {
  @Field(() => OrderScalar) id!: bigint;
  @Field(() => [UserScalar]) userIds!: string[];
  @Field(() => Order, { nullable: true }) parent?: Order;
}
@InputType()
class Filter {
  @Field(() => [UserScalar]) userIds!: string[];
}

let received: unknown;

@Resolver()
class Orders {
  @Query(() => Order) order(
    @Args('id', { type: () => OrderScalar }) id: bigint,
    @Args('filter') { userIds }: Filter,
  ) {
    received = [id, userIds];
    return Object.assign(new Order(), { id, userIds, parent: { id } });
  }
  @Query(() => OrderScalar) rounded() {
    return Number(ID);
  }
  @Query(() => OrderScalar) digits() {
    return TEXT;
  }
}

describe.each([false, true])('opaque IDs in GraphQL (serializer: %s)', (serializer) => {
  let server: RunningApp;
  beforeAll(async () => {
    const graphql = GraphQLModule.forRoot({ driver: ApolloDriver, autoSchemaFile: true });
    const metadata = { imports: [SnowflakeTestingModule.forRoot(), graphql], providers: [Orders] };
    server = await startApp('express', metadata, (app) => {
      if (serializer) app.useGlobalInterceptors(new ClassSerializerInterceptor(new Reflector()));
    });
  });
  afterAll(() => server.app.close());

  const run = async (query: string, variables = {}) =>
    JSON.parse((await server.post('/graphql', JSON.stringify({ query, variables }))).text);
  const order = (id: string) =>
    `{ order(id: ${id}, filter: { userIds: ["${USER}"] }) { id userIds parent { id } } }`;
  const BY_VARIABLE = `query ($id: OrderId!) ${order('$id')}`;

  it.each([order(`"${ORDER}"`), BY_VARIABLE])(
    'gives resolvers a plain bigint or the text: %#',
    async (query) => {
      received = undefined;
      expect(await run(query, { id: ORDER })).toEqual({
        data: { order: { id: ORDER, userIds: [USER], parent: { id: ORDER } } },
      });
      expect(received).toEqual([ID, [USER]]);
    },
  );

  it.each([
    [order(TEXT), undefined],
    [order(`"${TEXT}"`), undefined],
    [order(`"${USER}"`), undefined],
    [BY_VARIABLE, TEXT],
    [BY_VARIABLE, 7],
  ])('refuses all but the opaque ID: %#', async (query, id) => {
    expect((await run(query, { id })).errors[0].message).toContain('not an ID of this kind');
  });

  it.each(['rounded', 'digits'])('neither encodes nor shows %s', async (field) => {
    const reply = JSON.stringify(await run(`{ ${field} }`));
    expect(reply).toContain('not an ID of this kind');
    expect(reply).not.toContain(PLAIN);
  });
});
