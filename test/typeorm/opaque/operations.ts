// What apps do with their entities. The same code runs on UUID keys and on opaque keys.
import { type EntityManager, In, Not, Raw } from 'typeorm';
import { type Model, TREES } from './entities.js';

export interface World extends Model {
  db: EntityManager;
  /** A name that no row has yet. */
  name(): string;
  /** The key of a row that exists, or that did. The seed chooses it. */
  pick(entity: keyof Model): string;
  /** One of the options. The seed chooses it. */
  oneOf<T>(...options: T[]): T;
}

const byName = { name: 'ASC' } as const;
const strategy = (w: World) => ({ relationLoadStrategy: w.oneOf('join', 'query') as 'join' });
const posts = (w: World) => w.db.createQueryBuilder(w.Post, 'p');
const relation = (w: World, entity: keyof Model, property: string) =>
  w.db.createQueryBuilder().relation(w[entity], property).of(w.pick(entity));

async function vote(w: World) {
  const key = { userId: w.pick('User'), postId: w.pick('Post') };
  const saved = await w.db.save(w.Vote, { ...key, name: w.name() });
  return [saved, await w.db.save(w.Flag, { name: w.name(), vote: key })];
}

/** These give every table a row, so they also run first. */
export const CREATIONS: Record<string, (w: World) => Promise<unknown>> = {
  'save with cascades': (w) => {
    const tags = [{ name: w.name() }, { name: w.name() }];
    const written = [{ name: w.name(), tags }, { name: w.name() }];
    return w.db.save(w.db.create(w.User, { name: w.name(), posts: written }));
  },
  'save a shared key': (w) => w.db.save(w.Profile, { userId: w.pick('User'), name: w.name() }),
  'save a composite key': vote,
  'save references': (w) =>
    w.db.save(w.Post, {
      name: w.name(),
      authorId: w.pick('User'),
      editor: { id: w.pick('User') },
      review: { by: { id: w.pick('User') }, askedBy: w.pick('User') },
      tags: [{ id: w.pick('Tag') }],
    }),
  'save a child entity': (w) =>
    w.db.save(w.db.create(w.Dog, { name: w.name(), owner: { id: w.pick('User') } })),
  'insert by EntitySchema': (w) =>
    w.db.insert(w.Invoice, [{ name: w.name(), payerId: w.pick('User') }, { name: w.name() }]),
};

export const OPERATIONS: typeof CREATIONS = {
  ...CREATIONS,
  'save with no change': async (w) =>
    w.db.save(
      await w.db.findOneOrFail(w.Post, {
        where: { id: w.pick('Post') },
        relations: { tags: true },
      }),
    ),
  'save changed relations': async (w) => {
    const changes = {
      editor: w.oneOf<any>(null, { id: w.pick('User') }),
      tags: [{ id: w.pick('Tag') }],
    };
    const post = await w.db.findOneByOrFail(w.Post, { id: w.pick('Post') });
    return w.db.save(Object.assign(post, changes));
  },
  'save a lazy relation': async (w) => {
    const id = w.pick('Post');
    await w.db.update(w.Post, id, { reader: { id: w.pick('User') } });
    return (await w.db.findOneByOrFail(w.Post, { id })).reader;
  },
  preload: (w) => w.db.preload(w.Post, { id: w.pick('Post'), authorId: w.pick('User') }),
  getId: async (w) => [
    w.db.getId(await w.db.findOneByOrFail(w.Post, { id: w.pick('Post') })),
    (await w.db.find(w.Vote)).map((it) => w.db.getId(it)),
  ],
  update: (w) =>
    w.db.update(w.Post, [w.pick('Post'), w.pick('Post')], { authorId: w.pick('User') }),
  'update by EntitySchema': (w) =>
    w.db.save(w.Invoice, { id: w.pick('Invoice'), corrects: { id: w.pick('Invoice') } }),
  increment: (w) => w.db.increment(w.User, { id: Not(w.pick('User')) }, 'visits', 1),
  'upsert by key': async (w) => {
    const id = w.pick('Tag');
    await w.db.upsert(w.Tag, { id, name: (await w.db.findOneByOrFail(w.Tag, { id })).name }, [
      'id',
    ]);
    return w.db.count(w.Tag);
  },
  'upsert by another column': async (w) => {
    const { name } = await w.db.findOneOrFail(w.User, {
      where: { id: w.pick('User') },
      withDeleted: true,
    });
    const rows = [
      { name, visits: 7 },
      { name: w.name(), visits: 8 },
    ];
    await w.db
      .createQueryBuilder()
      .insert()
      .into(w.User)
      .values(rows)
      .orUpdate(['visits'], ['name'])
      .updateEntity(false)
      .callListeners(false)
      .execute();
    return w.db.find(w.User);
  },
  'soft delete and restore': async (w) => {
    const id = w.pick('User');
    const results = [await w.db.softDelete(w.User, id), await w.db.findBy(w.User, { id })];
    return [...results, await w.db.restore(w.User, { id })];
  },
  'soft remove and recover': async (w) => {
    const user = await w.db.findOneByOrFail(w.User, { id: w.pick('User') });
    return [(await w.db.softRemove(user)).id, (await w.db.recover(user)).id];
  },
  delete: (w) => w.db.delete(w.Vote, { postId: w.pick('Post'), userId: In([w.pick('User')]) }),
  remove: async (w) => w.db.remove(await w.db.findOneByOrFail(w.Post, { id: w.pick('Post') })),

  'find with relations': (w) =>
    w.db.find(w.User, {
      where: { id: In([w.pick('User'), w.pick('User')]) },
      relations: { posts: { tags: true }, profile: true },
      ...strategy(w),
    }),
  'find by a relation': (w) =>
    w.db.find(w.Post, {
      where: [
        { editor: { id: w.pick('User') } },
        { tags: { id: w.pick('Tag') } },
        { review: { askedBy: w.pick('User') } },
      ],
      relations: { author: true, review: { by: true } },
    }),
  'find the inverse side': (w) => w.db.find(w.Tag, { relations: { posts: true }, ...strategy(w) }),
  'find by Raw': (w) =>
    w.db.findBy(w.Post, { id: Raw((id) => `${id} <> :other`, { other: w.pick('Post') }) }),
  'find relation IDs': (w) => {
    const loadRelationIds = { relations: undefined, disableMixedMap: w.oneOf(true, false) };
    return w.db.find<any>(w.oneOf<any>(w.User, w.Tag, w.Flag, w.Dog), { loadRelationIds });
  },
  'find a composite key': (w) => w.db.find(w.Flag, { relations: { vote: { user: true } } }),
  'find in a view, a schema and a hierarchy': async (w) => [
    await w.db.findBy(w.Headline, { authorId: w.pick('User') }),
    await w.db.find(w.Invoice, { where: { id: w.pick('Invoice') }, relations: { corrects: true } }),
    await w.db.findBy(w.Animal, { id: w.pick('Animal') }),
  ],
  'find a page': (w) =>
    w.db.findAndCount<any>(w.oneOf<any>(w.Post, w.Vote), {
      where: { name: Not('') },
      order: byName,
      skip: w.oneOf(0, 1),
      take: 2,
      loadRelationIds: false,
    }),
  'find a page with joins': (w) =>
    w.db.findAndCount(w.Vote, {
      relations: { post: { tags: true } },
      order: byName,
      skip: w.oneOf(0, 1),
      take: 2,
    }),
  'find through the cache': async (w) => {
    const find = (id: string) => w.db.find(w.Tag, { where: { id }, cache: 60_000 });
    const [a, b] = [w.pick('Tag'), w.pick('Tag')];
    return [await find(a), await find(b), await find(a)].map(([tag], at) => ({ at, tag }));
  },

  'query builder': (w) => {
    const [id, ids] = [w.pick('User'), [w.pick('Post'), w.pick('Post')]];
    const editor = w.db.connection.driver.escape('editorId');
    const sql = w.oneOf(
      'p.authorId = :id',
      ':id = p.editor',
      `${editor} <> :id`,
      'p.author.id = :id OR :id IS NULL',
      'p.id NOT IN (:...ids)',
    );
    return posts(w)
      .leftJoinAndSelect('p.tags', 't', 't.id <> :tag', { tag: w.pick('Tag') })
      .where(sql, { id, ids })
      .getMany();
  },
  subquery: (w) => {
    const votes = w.db.createQueryBuilder(w.Vote, 'v').select('v.postId').where('v.userId = :id');
    return posts(w)
      .where(`p.id IN (${votes.getQuery()})`, { id: w.pick('User') })
      .getMany();
  },
  'raw rows': (w) => {
    const selection = w.oneOf(
      'p',
      'p.id',
      'p.id AS ref, p.name',
      'DISTINCT(p.authorId)',
      'p.*',
      'p.editor',
    );
    return posts(w)
      .select(selection)
      .addSelect('p.authorId', 'by')
      .addSelect('1 + 1', 'id')
      .getRawMany();
  },
  'raw rows beside entities': async (w) => {
    const { raw, entities } = await posts(w).getRawAndEntities();
    return entities.map(({ id }) => raw.find((row) => row.p_id === id).p_name);
  },

  'link many to many': async (w) => {
    const [tags, id] = [relation(w, 'Post', 'tags'), w.pick('Tag')];
    await tags.addAndRemove(w.oneOf([id], []), [id, { id: w.pick('Tag') }]);
    return tags.loadMany();
  },
  'link one to many': async (w) => {
    const written = relation(w, 'User', 'posts');
    await written[w.oneOf('add', 'remove') as 'add'](w.pick('Post'));
    return written.loadMany();
  },
  'link many to one': async (w) => {
    const editor = relation(w, 'Post', 'editor');
    await editor.set(w.oneOf<unknown>(w.pick('User'), { id: w.pick('User') }, null));
    return editor.loadOne();
  },
};

for (const kind of TREES) {
  const treeOf = (w: World) => w.db.getTreeRepository(w[kind]);
  const nodeOf = (w: World) => treeOf(w).findOneOrFail({ where: { id: w.pick(kind) } });
  CREATIONS[`plant a ${kind}`] = (w) => w.db.save(w[kind], { name: w.name() });
  OPERATIONS[`grow a ${kind}`] = async (w) => {
    const parent = await nodeOf(w);
    // The path of UUIDs has room for six levels.
    if ((await treeOf(w).countAncestors(parent)) > 2) return null;
    const { id } = await w.db.save(w[kind], { name: w.name(), parent });
    return [id, await treeOf(w).findTrees()];
  };
  OPERATIONS[`move in a ${kind}`] = async (w) => {
    const [node, parent] = [await nodeOf(w), await nodeOf(w)];
    const isLeaf = (await treeOf(w).countDescendants(node)) === 1;
    const fits = (await treeOf(w).countAncestors(parent)) <= 2;
    if (isLeaf && fits && node.id !== parent.id) await w.db.save(Object.assign(node, { parent }));
    return [await treeOf(w).findAncestorsTree(node), await treeOf(w).findDescendants(parent)];
  };
}
