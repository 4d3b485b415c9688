import type { DataSource, EntityMetadata } from 'typeorm';

export function isPostgres({ options }: DataSource): boolean {
  return options.type === 'postgres';
}

/** MariaDB counts as MySQL here. */
export function isMysql({ options }: DataSource): boolean {
  return options.type === 'mysql' || options.type === 'mariadb';
}

/** The table's name as SQL, with its schema or database if the entity gives one. */
export function quotedTable({ tablePath, connection: { driver } }: EntityMetadata): string {
  return tablePath
    .split('.')
    .map((part) => driver.escape(part))
    .join('.');
}
