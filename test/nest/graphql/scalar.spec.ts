import { ApolloDriver } from '@nestjs/apollo';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { UseInterceptors } from '@nestjs/common';
import {
  Args,
  Field,
  GraphQLModule,
  ObjectType,
  Parent,
  Query,
  ResolveField,
  Resolver,
} from '@nestjs/graphql';
import { SnowflakeInterceptor } from 'nestjs-snowflake-id';
import { SnowflakeScalar, SnowflakeStringScalar } from 'nestjs-snowflake-id/graphql';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { type RunningApp, startApp, TEXT } from '../apps.js';

@ObjectType()
class Order {
  @Field(() => SnowflakeScalar) id!: bigint;
}

@Resolver(() => Order)
@UseInterceptors(SnowflakeInterceptor)
class Orders {
  @Query(() => Order) order(@Args('id', { type: () => SnowflakeScalar }) id: bigint) {
    return Object.assign(new Order(), { id });
  }
  @Query(() => String) typeOf(@Args('id', { type: () => SnowflakeStringScalar }) id: string) {
    return typeof id;
  }
  @Query(() => SnowflakeScalar) rounded() {
    return Number(TEXT);
  }
  @ResolveField(() => Boolean) untouched(@Parent() order: Order) {
    return order instanceof Order && typeof order.id === 'bigint';
  }
}

let server: RunningApp;
beforeAll(async () => {
  server = await startApp('express', {
    imports: [
      SnowflakeTestingModule.forRoot(),
      GraphQLModule.forRoot({ driver: ApolloDriver, autoSchemaFile: true }),
    ],
    providers: [Orders],
  });
});
afterAll(() => server.app.close());

const run = async (query: string, id = 'null') =>
  JSON.parse(
    (await server.post('/graphql', `{"query":${JSON.stringify(query)},"variables":{"id":${id}}}`))
      .text,
  );
const BY_VARIABLE = 'query ($id: SnowflakeId!) { order(id: $id) { id untouched } }';

it.each([
  [`{ order(id: "${TEXT}") { id untouched } }`, undefined],
  [`{ order(id: ${TEXT}) { id untouched } }`, undefined],
  [BY_VARIABLE, `"${TEXT}"`],
])('keeps the ID exact in %s', async (query, id) => {
  expect(await run(query, id)).toEqual({ data: { order: { id: TEXT, untouched: true } } });
});

it('gives a string on request', async () => {
  expect(await run(`{ typeOf(id: ${TEXT}) }`)).toEqual({ data: { typeOf: 'string' } });
});

it.each([
  [BY_VARIABLE, TEXT, 'rounded'],
  ['{ order(id: "") { id } }', undefined, 'empty'],
  ['{ order(id: 1.5) { id } }', undefined, 'digits'],
  ['{ rounded }', undefined, 'rounded'],
])('refuses %s with the cause', async (query, id, cause) => {
  expect((await run(query, id)).errors[0].message).toContain(cause);
});
