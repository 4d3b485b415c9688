// Puts names and text into SQL so that they stay what they are, whatever they contain.

export function quote(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

/** Under the script's sql_mode, either quotation mark makes a string, and a backslash escapes. */
export function literal(text: string, mark: "'" | '"' = "'"): string {
  const escaped = text.replaceAll('\\', '\\\\').replaceAll(mark, mark + mark);
  // The client turns CR LF into LF, even inside a string.
  return mark + escaped.replaceAll('\r', '\\r') + mark;
}

/** A condition: this table of information_schema has a row with these values in our database. */
export function inCatalogue(table: string, values: Record<string, string>): string {
  const tests = Object.entries(values).map(([name, value]) => ` AND ${name} = ${literal(value)}`);
  return `EXISTS (SELECT 1 FROM information_schema.${table} WHERE table_schema = database()${tests.join('')})`;
}
