import { Body, Controller, Get, NotFoundException, Param, Post, Query } from '@nestjs/common';
import {
  ApiBadRequestResponse,
  ApiCreatedResponse,
  ApiNotFoundResponse,
  ApiOkResponse,
  ApiOperation,
  ApiPayloadTooLargeResponse,
} from '@nestjs/swagger';
import { ParseSnowflakePipe } from 'nestjs-snowflake-id';
import { ApiSnowflakeParam, ApiSnowflakeQuery } from 'nestjs-snowflake-id/swagger';
import { type NewOrder, newOrderSchema } from './new-order.schema.js';
import { type OrderFilter, orderFilterSchema } from './order-filter.schema.js';
import { OrderPage, OrderView } from './order.view.js';
import { OrdersService } from './orders.service.js';

@Controller('orders')
@ApiBadRequestResponse({ description: 'The input is not valid. The message says why.' })
export class OrdersController {
  constructor(private readonly orders: OrdersService) {}

  @Post()
  @ApiOperation({ summary: 'Store an order and its items' })
  @ApiCreatedResponse({ type: OrderView })
  @ApiPayloadTooLargeResponse({ description: 'The body is over 1 MiB.' })
  create(@Body({ schema: newOrderSchema }) order: NewOrder): Promise<OrderView> {
    return this.orders.create(order);
  }

  @Get()
  @ApiOperation({ summary: 'List orders, oldest first' })
  @ApiSnowflakeQuery('after', { required: false, description: 'The `next` of the page before.' })
  @ApiOkResponse({ type: OrderPage })
  list(
    @Query({ schema: orderFilterSchema }) filter: OrderFilter,
    @Query('after', new ParseSnowflakePipe({ optional: true })) after?: bigint,
  ): Promise<OrderPage> {
    return this.orders.list(filter, after);
  }

  @Get(':id')
  @ApiOperation({ summary: 'Fetch one order' })
  @ApiSnowflakeParam('id')
  @ApiOkResponse({ type: OrderView })
  @ApiNotFoundResponse({ description: 'No order has this ID.' })
  async find(@Param('id', ParseSnowflakePipe) id: bigint): Promise<OrderView> {
    const [order] = await this.orders.find([id]);
    if (!order) throw new NotFoundException(`There is no order ${id}.`);
    return order;
  }
}
