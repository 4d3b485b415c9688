export { SnowflakeTestingModule, withTestIds } from './nest/testing/snowflake-testing.module.js';
export { createTestGenerator, type TestGeneratorOptions } from './nest/testing/test-generator.js';
