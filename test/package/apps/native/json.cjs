const { snowflakeColumn } = require('nestjs-snowflake-id/typeorm');
const { DataSource, EntitySchema } = require('typeorm');

const doc = { id: snowflakeColumn({ primary: true }), data: { type: 'json' } };
const view = { type: 'view', expression: 'SELECT json_agg(id) AS ids FROM doc' };
const entities = [
  new EntitySchema({ name: 'doc', columns: doc }),
  new EntitySchema({ name: 'digest', ...view, columns: { ids: { type: 'json' } } }),
];

async function main([id]) {
  const url = process.env.DATABASE_URL;
  const db = await new DataSource({
    type: 'postgres',
    url,
    entities,
    synchronize: true,
  }).initialize();
  await db.query('INSERT INTO doc VALUES ($1, $2)', [id, `[${id}]`]);
  const [row] = await db.query('SELECT data AS stored, json_build_array(id) AS computed FROM doc');
  const isNative = db.driver.postgres === require('pg').native;
  console.log(JSON.stringify({ isNative, row, view: await db.manager.find('digest') }));
  await db.destroy();
}

void main(process.argv.slice(2));
