import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { ParseSnowflakePipe } from 'nestjs-snowflake-id';
import { MoveItems, Order, Page } from './order.dto.js';

@Controller('orders')
export class OrdersController {
  @Get('next') next(@Query() { after }: Page): bigint {
    return after + 1n;
  }

  @Get(':id') one(@Param('id', ParseSnowflakePipe) id: bigint): Order {
    const items = [{ id, quantity: 2 }];
    return { id, parentId: null, couponId: id, tagIds: [id], items, shipping: { carrierId: id } };
  }

  @Get() many(
    @Query('ids', new ParseSnowflakePipe({ each: true, type: 'bigint' })) ids: bigint[],
  ): Order[] {
    return ids.map((id) => this.one(id));
  }

  @Post('moves') move(@Body() { orderId, itemIds }: MoveItems): bigint[] {
    return [orderId, ...itemIds];
  }
}
