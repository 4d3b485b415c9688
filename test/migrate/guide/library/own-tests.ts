// The app's own tests. They know nothing of the kind of its keys.
import { expect } from '@jest/globals';

type Send = (method: string, path: string, token?: string, body?: object) => Promise<any>;

/** Each run leaves one document behind. `earlier` lists the titles that earlier runs left. */
export async function testLibrary(send: Send, title: string, earlier: string[]) {
  const logIn = async (name: string) => (await send('POST', '/login', '', { name })).body;
  const [owner, reader, stranger] = [
    await logIn('owner'),
    await logIn('reader'),
    await logIn(title),
  ];
  const add = (body: object) => send('POST', '/documents', owner.token, { readers: [], ...body });
  const seenBy = async ({ token }: any) => (await send('GET', '/documents', token)).body;
  expect(
    JSON.parse(atob(owner.token.split('.')[1].replace(/-/g, '+').replace(/_/g, '/'))).sub,
  ).toBe(owner.id);

  const { body: draft } = await add({ title: 'draft' });
  const { body: shared } = await add({
    title,
    readers: [{ id: reader.id }],
    source: { id: draft.id },
  });
  expect(await send('GET', `/documents/${shared.id}`, reader.token)).toMatchObject({
    status: 200,
    body: { id: shared.id, ownerId: owner.id, source: { id: draft.id } },
  });
  expect(await seenBy(reader)).toMatchObject(
    [...earlier, title].map((it) => ({
      title: it,
      ownerId: owner.id,
      readers: [{ id: reader.id }],
    })),
  );
  expect(await seenBy(stranger)).toEqual([]);
  expect(await send('GET', `/documents/${draft.id}`, reader.token)).toMatchObject({
    status: 404,
    body: { message: `Document ${draft.id} not found` },
  });

  // No guess is an ID, whether a validator sees it or not.
  for (const id of ['1', '1000000000001']) {
    expect((await send('GET', `/documents/${id}`, owner.token)).status).toBe(400);
    expect((await add({ title: 'guess', readers: [{ id }] })).status).toBe(400);
    expect((await add({ title: 'guess', source: { id } })).status).toBeGreaterThanOrEqual(400);
  }

  const remove = async ({ token }: any) =>
    (await send('DELETE', `/documents/${draft.id}`, token)).body;
  expect([await remove(reader), await remove(owner)]).toEqual([{ affected: 0 }, { affected: 1 }]);
  const documents = String(earlier.length + 1);
  expect((await send('GET', '/owners')).body).toEqual([{ id: owner.id, documents }]);
}
