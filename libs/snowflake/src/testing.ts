export { createTestGenerator, type TestGeneratorOptions } from './generator/test-generator.js';
export { SnowflakeTestingModule, withTestIds } from './nest/snowflake-testing.module.js';
