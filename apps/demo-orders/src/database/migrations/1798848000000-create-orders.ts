import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateOrders1798848000000 implements MigrationInterface {
  async up(queryRunner: QueryRunner): Promise<void> {
    await queryRunner.query(`
      CREATE TABLE orders (
        id bigint PRIMARY KEY,
        customer text NOT NULL
      );
      CREATE TABLE order_items (
        id bigint PRIMARY KEY,
        order_id bigint NOT NULL
          CONSTRAINT order_items_order_id_fkey REFERENCES orders ON DELETE CASCADE,
        sku text NOT NULL,
        quantity integer NOT NULL,
        unit_price_cents integer NOT NULL
      );
      CREATE INDEX order_items_order_id_idx ON order_items (order_id);
    `);
  }

  async down(queryRunner: QueryRunner): Promise<void> {
    await queryRunner.query('DROP TABLE order_items, orders');
  }
}
