import { Controller, Get, Param } from '@nestjs/common';
import { ApiBadRequestResponse, ApiOkResponse, ApiOperation } from '@nestjs/swagger';
import { ParseSnowflakePipe, SnowflakeService } from 'nestjs-snowflake-id';
import { ApiSnowflakeParam } from 'nestjs-snowflake-id/swagger';
import { IdView } from './id.view.js';

@Controller('ids')
export class IdsController {
  constructor(private readonly ids: SnowflakeService) {}

  @Get(':id')
  @ApiOperation({ summary: 'Say when, in which datacenter and on which worker an ID was made' })
  @ApiSnowflakeParam('id')
  @ApiOkResponse({ type: IdView })
  @ApiBadRequestResponse({ description: 'It is not an ID. The message says why.' })
  explain(@Param('id', ParseSnowflakePipe) id: bigint): IdView {
    const fields = this.ids.decode(id);
    return { id, createdAt: new Date(fields.timestamp), ...fields };
  }
}
