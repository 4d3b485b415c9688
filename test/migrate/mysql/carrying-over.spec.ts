import { expect, it } from '@jest/globals';
import { describeEachMysql } from '../../support/describe-with.js';
import { migrate, resultsOf, schemaOf, useServer } from './database.js';
import {
  binaryUuid,
  comparable,
  counter,
  PROBES,
  rekeyed,
  shop,
  SHOP_TABLES,
  textUuid,
} from './shop.js';

describeEachMysql('what a step keeps', (program) => {
  const { database } = useServer(program);
  const expectSchema = async (url: string, schema: string) =>
    expect(comparable(await schemaOf(url))).toBe(
      comparable(await schemaOf(await database(schema))),
    );

  it.each(['', ' unsigned'])(
    'widen and switch change only the type of an int%s key',
    async (sign) => {
      const url = await database(shop(counter(`int${sign}`)));
      const before = await resultsOf(url, PROBES);
      expect((await migrate(url, 'widen', SHOP_TABLES)).warnings).toEqual([]);
      await expectSchema(url, shop(counter(`bigint${sign}`)));
      await migrate(url, 'switch', SHOP_TABLES);
      await expectSchema(url, shop(counter(`bigint${sign}`, '')));
      expect(await resultsOf(url, PROBES)).toEqual(before);
    },
  );

  it.each([
    textUuid('varchar(36)'),
    textUuid('char(36) CHARACTER SET ascii COLLATE ascii_bin', 'DEFAULT (uuid())'),
    binaryUuid,
    ...(program === 'mariadb-server' ? [textUuid('uuid', 'DEFAULT uuid()')] : []),
  ])('rekey changes only the keys of $type', async (kind) => {
    const url = await database(shop(kind));
    const before = await resultsOf(url, PROBES);
    await migrate(url, 'rekey', SHOP_TABLES, { timeColumn: 'created', timeZone: 'UTC' });
    await expectSchema(url, shop(rekeyed(kind.type.split(' ')[0])));
    expect(await resultsOf(url, PROBES)).toEqual(before);
  });
});
