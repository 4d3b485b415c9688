import { Module, ValidationPipe } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { withStringIds } from 'nestjs-snowflake-id/swagger';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { OrdersController } from './orders.controller.js';

@Module({ imports: [SnowflakeTestingModule.forRoot()], controllers: [OrdersController] })
class App {}

const app = await NestFactory.create(App, { logger: false });
app.useGlobalPipes(new ValidationPipe({ transform: true }));
const document = SwaggerModule.createDocument(app, new DocumentBuilder().build());
SwaggerModule.setup('api', app, withStringIds(document));
SwaggerModule.setup('uncorrected', app, document);
await app.listen(process.argv[2], '127.0.0.1');
