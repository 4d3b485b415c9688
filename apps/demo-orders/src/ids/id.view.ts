import { ApiProperty } from '@nestjs/swagger';
import { ApiSnowflakeProperty } from 'nestjs-snowflake-id/swagger';

export class IdView {
  @ApiSnowflakeProperty()
  id!: bigint;

  @ApiProperty({ example: '2024-07-03T12:38:50.538Z' })
  createdAt!: Date;

  @ApiProperty({ type: 'integer', description: 'Unix milliseconds.', example: 1720010330538 })
  timestamp!: number;

  @ApiProperty({ type: 'integer', example: 0 })
  datacenterId!: number;

  @ApiProperty({ type: 'integer', example: 1 })
  workerId!: number;

  @ApiProperty({ type: 'integer', example: 0 })
  sequence!: number;
}
