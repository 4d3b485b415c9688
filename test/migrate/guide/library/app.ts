// An app with UUID keys, in which users share documents. ../library.spec.ts moves it to opaque keys.
import { Module, ValidationPipe } from '@nestjs/common';
import { APP_PIPE } from '@nestjs/core';
import { JwtModule } from '@nestjs/jwt';
import { TypeOrmModule } from '@nestjs/typeorm';
import { LibraryController } from './controller.js';
import { Document, User } from './entities.js';

export function rootModule(database: object) {
  @Module({
    imports: [
      TypeOrmModule.forRoot({ ...database, entities: [User, Document] }),
      JwtModule.register({ secret: 'for tests' }),
    ],
    controllers: [LibraryController],
    providers: [{ provide: APP_PIPE, useValue: new ValidationPipe({ transform: true }) }],
  })
  class AppModule {}
  return AppModule;
}
