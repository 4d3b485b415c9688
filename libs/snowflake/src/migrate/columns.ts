/** A column of one of the user's tables. On Postgres, only the `raw…` names are unquoted. */
export interface TableColumn {
  /** On Postgres, this includes the schema. */
  table: string;
  name: string;
  /** The name as `table.column`. */
  fullName: string;
  rawTable: string;
  rawName: string;
  /** The type as messages show it. */
  type: string;
  /** On MySQL, `type` without its length and sign. On Postgres, a domain's underlying type. */
  baseType: string;
  /** Only on Postgres: `type` with its length and its collation. */
  declaredType?: string;
  /** Its place in the primary key, from 0, or null. */
  keyPosition: number | null;
  default: string | null;
  /** Whether a sequence or AUTO_INCREMENT fills it. */
  isCounter: boolean;
  /** Only on Postgres: the sequence of its identity or its default. */
  sequence?: string | null;
  /** Whether its type is meant for UUIDs, as `uuid` and `char(36)` are on MySQL. */
  isUuid: boolean;
  /** The columns at the other end of its foreign keys. */
  refersTo: this[];
  referredBy: this[];
  /** Only on Postgres: whether the column comes from a parent table. */
  isInherited?: boolean;
  /** The same column in its table's parents, children and partitions. */
  relatives?: this[];
}

/** These columns, and every column that holds their values, directly or through another key. */
export function withReferences<Column extends TableColumn>(
  start: Column[],
  all: Column[],
): Column[] {
  const found = new Set(start);
  for (const { referredBy, relatives = [] } of found) {
    for (const next of [...referredBy, ...relatives]) found.add(next);
  }
  return all.filter((column) => found.has(column));
}

export function byTable<Column extends TableColumn>(columns: Column[]): Map<string, Column[]> {
  return groupBy(columns, ({ table }) => table);
}

export function groupBy<Key, Item>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(item);
  }
  return groups;
}

export function unique<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}
