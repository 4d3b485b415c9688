/**
 * Postgres prints and reads definitions differently under different settings, so the planner and
 * the script both use these. With this search path, every name is printed with its schema.
 */
export const SETTINGS = {
  search_path: 'pg_catalog, pg_temp',
  standard_conforming_strings: 'on',
  quote_all_identifiers: 'off',
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'postgres',
  TimeZone: 'UTC',
  extra_float_digits: '3',
  bytea_output: 'hex',
  default_tablespace: '',
  jit: 'off',
};
