import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';

@Module({ imports: [SnowflakeModule.forRoot({ workerId: 7, stateDir: 'state' })] })
class AppModule {}

const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
console.log(app.get(SnowflakeService).nextString());
await app.close();
