import { ApiProperty } from '@nestjs/swagger';
import { ApiSnowflakeProperty } from 'nestjs-snowflake-id/swagger';

export class OrderItemView {
  @ApiSnowflakeProperty()
  id!: bigint;

  @ApiProperty({ example: 'A-1' })
  sku!: string;

  @ApiProperty({ type: 'integer', example: 2 })
  quantity!: number;

  @ApiProperty({ type: 'integer', example: 950 })
  unitPriceCents!: number;
}

export class OrderView {
  @ApiSnowflakeProperty()
  id!: bigint;

  @ApiProperty({ description: 'Read from the ID.' })
  createdAt!: Date;

  @ApiProperty({ example: 'Ada' })
  customer!: string;

  @ApiProperty({ type: [OrderItemView] })
  items!: OrderItemView[];
}

export class OrderPage {
  @ApiProperty({ type: [OrderView] })
  orders!: OrderView[];

  @ApiSnowflakeProperty({ nullable: true, description: 'The `after` of the next page, if any.' })
  next!: bigint | null;
}
