const { createGenerator } = require('nestjs-snowflake-id/core');
const { postgresStore } = require('nestjs-snowflake-id/postgres');

async function main() {
  const store = postgresStore({ connectionString: process.env.DATABASE_URL });
  const ids = await createGenerator({ store });
  console.log(ids.nextString());
  await ids.close();
}

void main();
