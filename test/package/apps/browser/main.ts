export * from 'nestjs-snowflake-id/id';
