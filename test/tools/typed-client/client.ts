// It compiles only if the generated types say what the server really sends and takes.
import assert from 'node:assert/strict';
import createClient from 'openapi-fetch';
import type { components, paths } from './api.js';

const id = '1808480519873105921';
const next = '1808480519873105922';
const client = createClient<paths>({ baseUrl: process.argv[2] });
const orderOf = (id: string): components['schemas']['Order'] => ({
  id,
  parentId: null,
  couponId: id,
  tagIds: [id],
  items: [{ id, quantity: 2 }],
  shipping: { carrierId: id },
});

const one = await client.GET('/orders/{id}', { params: { path: { id } } });
assert.deepEqual(one.data, orderOf(id));
// @ts-expect-error A number would be rounded.
await client.GET('/orders/{id}', { params: { path: { id: 1 } } });

const many = await client.GET('/orders', { params: { query: { ids: [id, next] } } });
assert.deepEqual(many.data, [orderOf(id), orderOf(next)]);

const bare = await client.GET('/orders/next', { params: { query: { after: id } } });
assert.equal(bare.data satisfies string | undefined, next);

const moved = await client.POST('/orders/moves', { body: { orderId: id, itemIds: [next] } });
assert.deepEqual(moved.data satisfies string[] | undefined, [id, next]);
console.log('The replies match their types.');
