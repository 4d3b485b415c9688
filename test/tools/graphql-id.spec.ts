import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { ApolloDriver } from '@nestjs/apollo';
import { GraphQLModule, ID as GraphQLID, Query, Resolver } from '@nestjs/graphql';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { ID, type RunningApp, startApp, TEXT } from '../nest/apps.js';
import { recipe } from './recipe.js';

const { OrdersResolver } = await recipe("GraphQL's ID type");

@Resolver()
class WithoutRecipe {
  @Query(() => GraphQLID) bigint() {
    return ID;
  }
  @Query(() => GraphQLID) text() {
    return String(ID);
  }
}

let server: RunningApp;
beforeAll(async () => {
  const graphql = GraphQLModule.forRoot({ driver: ApolloDriver, autoSchemaFile: true });
  server = await startApp('express', {
    imports: [SnowflakeTestingModule.forRoot(), graphql],
    providers: [OrdersResolver, WithoutRecipe],
  });
});
afterAll(() => server.app.close());

async function run(query: string, id = 'null') {
  const body = `{"query":${JSON.stringify(query)},"variables":{"id":${id}}}`;
  return JSON.parse((await server.post('/graphql', body)).text);
}
const BY_VARIABLE = 'query ($id: ID!) { order(id: $id) { id itemIds } }';

it('takes a string but no bigint, without the recipe', async () => {
  expect(await run('{ text }')).toEqual({ data: { text: TEXT } });
  expect((await run('{ bigint }')).errors[0].message).toContain('ID cannot represent value');
});

it('keeps IDs exact in both directions with the recipe', async () => {
  const exact = { data: { order: { id: TEXT, itemIds: [`${ID + 1n}`] } } };
  expect(await run(BY_VARIABLE, `"${TEXT}"`)).toEqual(exact);
  expect(await run(`{ order(id: ${TEXT}) { id itemIds } }`)).toEqual(exact);
  expect((await run(BY_VARIABLE, '"abc"')).errors[0].message).toContain('is not an ID');
});

it('rounds a variable that is sent as a number, as the page warns', async () => {
  expect((await run(BY_VARIABLE, TEXT)).data.order.id).toBe('1808480519873106000');
});
