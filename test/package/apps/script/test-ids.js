import { createTestGenerator } from 'nestjs-snowflake-id/testing';

console.log(createTestGenerator().nextString());
