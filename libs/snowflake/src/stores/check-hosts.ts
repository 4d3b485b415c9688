import { invalidOption } from '../id/error.js';

/** Splits a comma-separated list of addresses, as etcdctl and zkCli take it. */
export function splitHosts(list: string | undefined): string[] {
  return (list ?? '').split(',').flatMap((host) => host.trim() || []);
}

/**
 * Refuses an address with a login or a bad port. The client libraries would print the login in
 * their messages, and crash on the port.
 */
export function checkHosts(option: string, hosts: string[]): void {
  const isAddress = (host: string): boolean => !host.includes('@') && URL.canParse(`tcp://${host}`);
  if (hosts.length > 0 && hosts.every(isAddress)) return;
  throw invalidOption(
    `${option} must name each server as "host:port" or "[IPv6 address]:port". A user and ` +
      'password go in the option "auth".',
  );
}
