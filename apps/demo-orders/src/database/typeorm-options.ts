import type { DataSourceOptions } from 'typeorm';
import { OrderItem } from '../orders/order-item.entity.js';
import { Order } from '../orders/order.entity.js';
import { CreateOrders1798848000000 } from './migrations/1798848000000-create-orders.js';
import { DefaultIds1798903800000 } from './migrations/1798903800000-default-ids.js';

type PostgresOptions = Extract<DataSourceOptions, { type: 'postgres' }>;

export function typeormOptions(url: string | undefined): PostgresOptions {
  return {
    type: 'postgres',
    url,
    entities: [Order, OrderItem],
    migrations: [CreateOrders1798848000000, DefaultIds1798903800000],
  };
}
