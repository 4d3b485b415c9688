const shared = {
  testEnvironment: 'node',
  roots: ['<rootDir>/libs', '<rootDir>/apps', '<rootDir>/test'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: {
    '\\.ts$': [
      'ts-jest',
      { useESM: true, tsconfig: '<rootDir>/test/tsconfig.jest.json', diagnostics: false },
    ],
  },
  moduleNameMapper: {
    '^nestjs-snowflake-id$': '<rootDir>/libs/snowflake/src/index.ts',
    '^nestjs-snowflake-id/([\\w-]+)$': '<rootDir>/libs/snowflake/src/$1.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
};

export default {
  testTimeout: 60_000,
  projects: [
    {
      ...shared,
      displayName: 'main',
      testMatch: ['**/*.spec.ts'],
      testPathIgnorePatterns: ['<rootDir>/test/package/'],
    },
    {
      // The TypeORM suites run a second time on the older line.
      ...shared,
      displayName: 'typeorm-0.3',
      testMatch: ['<rootDir>/test/typeorm/**/*.spec.ts'],
      moduleNameMapper: { '^typeorm(/.*)?$': 'typeorm-0.3$1', ...shared.moduleNameMapper },
    },
  ],
};
