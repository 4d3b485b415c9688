import { ParseUUIDPipe } from '@nestjs/common';
import { Type } from 'class-transformer';
import { IsOptional, IsString, IsUUID, ValidateNested } from 'class-validator';

export const documentIdPipe = new ParseUUIDPipe();

class Reader {
  @IsUUID() id!: string;
}

export class NewDocument {
  @IsString() title!: string;
  @ValidateNested({ each: true }) @Type(() => Reader) readers!: Reader[];
  // Nothing validates what is inside. With UUIDs, that was safe.
  @IsOptional() source?: { id: string };
}
