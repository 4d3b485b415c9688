import { opaqueId } from 'nestjs-snowflake-id/opaque';
import { ID } from './apps.js';

export const secret = 'the secret of these tests, and of nothing else';
export const OrderId = opaqueId({ prefix: 'ord', secret });
export const UserId = opaqueId({ prefix: 'user', secret });
export const Unset = opaqueId({ prefix: 'ord', secret: () => undefined });

export const ORDER = OrderId.encode(ID);
export const USER = UserId.encode(ID);
/** The part of the plain ID that survives rounding. */
export const PLAIN = String(ID).slice(0, 14);
