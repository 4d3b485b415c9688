import type { MoveOf } from '../request.js';
import type { Column } from './columns.js';

export type { Request } from '../request.js';

export type Move = MoveOf<Column>;
