/** What went wrong, as one line that is safe to print in a terminal. */
export function reasonOf(error: unknown): string {
  // Node reports a host with several addresses as an AggregateError that has no message.
  if (error instanceof AggregateError) return error.errors.map(reasonOf).join('; ');
  return printable(error instanceof Error ? error.message : String(error));
}

export function printable(text: string): string {
  return text.replaceAll(/\p{Control}+/gu, ' ');
}
