import {
  Body,
  Controller,
  Delete,
  Get,
  Headers,
  NotFoundException,
  Param,
  Post,
} from '@nestjs/common';
import { JwtService } from '@nestjs/jwt';
import { EntityManager } from 'typeorm';
import { Document, User } from './entities.js';
import { documentIdPipe, NewDocument } from './validators.js';

@Controller()
export class LibraryController {
  constructor(
    private readonly db: EntityManager,
    private readonly jwt: JwtService,
  ) {}

  @Post('login')
  async logIn(@Body('name') name: string) {
    const { id } =
      (await this.db.findOneBy(User, { name })) ?? (await this.db.save(User, { name }));
    return { id, token: this.jwt.sign({ sub: id }) };
  }

  @Post('documents')
  add(@Headers('token') token: string, @Body() document: NewDocument) {
    return this.db.save(Document, Object.assign(document, { ownerId: this.jwt.verify(token).sub }));
  }

  @Get('documents')
  list(@Headers('token') token: string) {
    return this.visibleTo(token).orderBy('document.title').take(20).getMany();
  }

  @Get('documents/:id')
  async one(@Headers('token') token: string, @Param('id', documentIdPipe) id: string) {
    const document = await this.visibleTo(token).andWhere('document.id = :id', { id }).getOne();
    if (!document) throw new NotFoundException(`Document ${id} not found`);
    return document;
  }

  @Delete('documents/:id')
  async remove(@Headers('token') token: string, @Param('id', documentIdPipe) id: string) {
    const { affected } = await this.db.delete(Document, {
      id,
      ownerId: this.jwt.verify(token).sub,
    });
    return { affected };
  }

  @Get('owners')
  owners() {
    return this.db
      .createQueryBuilder(Document, 'document')
      .select('document.ownerId', 'id')
      .addSelect('COUNT(*)', 'documents')
      .groupBy('document.ownerId')
      .getRawMany();
  }

  private visibleTo(token: string) {
    return this.db
      .createQueryBuilder(Document, 'document')
      .leftJoinAndSelect('document.source', 'source')
      .leftJoinAndSelect('document.readers', 'reader')
      .leftJoin('document.readers', 'me')
      .where('(document.ownerId = :user OR me.id = :user)', { user: this.jwt.verify(token).sub });
  }
}
