import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';

export class Item {
  id!: bigint;
  quantity!: number;
}

export class Order {
  id!: bigint;
  parentId!: bigint | null;
  couponId?: bigint;
  tagIds!: bigint[];
  items!: Item[];
  shipping!: { carrierId: bigint };
}

export class MoveItems {
  @IsSnowflakeId() orderId!: bigint;
  @IsSnowflakeId({ each: true, type: 'bigint' }) itemIds!: bigint[];
}

export class Page {
  @IsSnowflakeId() after!: bigint;
}
