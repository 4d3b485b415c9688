import type { Context } from './case.js';

/** One person with three posts. The first has everything that a post can have. */
export async function seedBlog({ db, Person, Post, Tag }: Context) {
  const person = await db.save(Person, { name: 'Ada' });
  const tags = await db.save(Tag, [{ name: 'a' }, { name: 'b' }]);
  const posts = await db.save(Post, [
    { title: 'a', author: person, editor: person, tags, summary: { text: 'x' } },
    { title: 'b', author: person, tags: [tags[1]] },
    { title: 'c', author: person },
  ]);
  const [postIds, tagIds] = [posts, tags].map((rows) => rows.map(({ id }) => id));
  return { personId: person.id, postIds, tagIds };
}

export const sorted = (ids: any[]) => ids.toSorted((a, b) => (a < b ? -1 : 1));
export const idsOf = (rows: any[]) => sorted(rows.map(({ id }) => id));
