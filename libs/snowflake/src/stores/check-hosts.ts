import { SnowflakeError } from '../id/error.js';

/** The clients would echo a login that is put in an address, or crash on a bad port. */
export function checkHosts(option: string, hosts: unknown[]): void {
  const isAddress = (host: unknown): boolean =>
    typeof host === 'string' &&
    !host.includes('@') &&
    URL.canParse(`tcp://${host.trim().replace(/^https?:\/\//, '')}/`) &&
    host.trim() !== '';
  if (hosts.length > 0 && hosts.every(isAddress)) return;
  throw new SnowflakeError(
    'INVALID_OPTION',
    `${option} must name each server as "host:port". A user and password go in the option "auth".`,
  );
}
