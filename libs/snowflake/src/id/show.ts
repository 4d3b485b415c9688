const MAX_SHOWN = 40;

/** A value as an error message quotes it: short, on one line, with no control characters. */
export function show(value: unknown): string {
  if (typeof value === 'string') {
    const quoted = JSON.stringify(value.slice(0, MAX_SHOWN)).replace(/[^ -~]/g, escapeCharacter);
    return value.length > MAX_SHOWN ? `${quoted}...` : quoted;
  }
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'object' && value !== null) {
    return Array.isArray(value) ? 'an array' : 'an object';
  }
  // Printing a huge bigint takes more than linear time.
  if (typeof value === 'bigint' && BigInt.asIntN(128, value) !== value) return 'a huge number';
  return String(value as number);
}

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
