import { encode, parse } from 'nestjs-snowflake-id/core';

const [id, encoding] = process.argv.slice(2);
const text = encode(id, encoding);
console.log(`${text} ${parse(text, encoding)}`);
