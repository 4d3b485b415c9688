export const TABLE = 'snowflake_id_leases';
export const databaseOf = (url: string) => new URL(url).pathname.slice(1);
