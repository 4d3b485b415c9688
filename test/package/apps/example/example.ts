import { Controller, Get, Injectable, Module, Param, Post } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { ParseSnowflakePipe, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import { DataSource, Entity } from 'typeorm';

@Entity('order')
export class Order {
  @SnowflakeId() id!: string;
}

@Entity('invoice')
export class Invoice {
  @SnowflakeId() id!: bigint;
}

@Injectable()
export class Receipts {
  constructor(private readonly ids: SnowflakeService) {}
  number() {
    return this.ids.nextString();
  }
}

@Controller('invoices')
class InvoicesController {
  constructor(private readonly dataSource: DataSource) {}

  @Post()
  create() {
    return this.dataSource.manager.save(new Invoice());
  }

  @Get(':id')
  find(@Param('id', ParseSnowflakePipe) id: bigint) {
    return this.dataSource.manager.findOneBy(Invoice, { id });
  }
}

@Module({
  imports: [
    TypeOrmModule.forRoot({
      type: 'postgres',
      url: process.env.DATABASE_URL,
      entities: [Order, Invoice],
      synchronize: true,
    }),
    SnowflakeModule.forRoot(),
  ],
  controllers: [InvoicesController],
  providers: [Receipts],
})
export class AppModule {}
