// The SQL that takes and releases the permanent worker ID of `next_id()`.
import { HOME, PARTS } from '../lease/choose.js';
import { LAYOUT_KEY, layoutRecord, MARK_KEY } from '../lease/records.js';
import { CLOCK_MARGIN_MS, SPARES_OPEN_MS } from '../lease/safeguards.js';
import { highestWorkerId, type PoolSettings } from '../lease/settings.js';
import {
  literal,
  markOf,
  REFUSE_ON_SUBSCRIBER,
  SUBSCRIBED,
} from '../stores/postgres/statements.js';
import { HOLDER, keyPrefix, WORKER } from './next-id-functions.js';

/**
 * How many worker IDs to consider, counted from the top of the pool. Processes fill a wide pool
 * from its low end, so there are free worker IDs at the top.
 */
const MAX_CHOICES = 4096;

/** Whether the user has named a worker ID. If not, an installed function keeps the one it has. */
export function isNamed({ pool: [min, max] }: PoolSettings): boolean {
  return min === max;
}

/**
 * A PL/pgSQL block that sets `worker_id` to a worker ID that nobody else may use after `now_ms`,
 * and `old_id` to the function's worker ID so far. It sets `must_restart` if the sequence must move
 * to a new tick.
 */
export function claimWorkerId(settings: PoolSettings): string {
  const { layout, namespace, pool } = settings;
  const prefix = keyPrefix(settings);
  const refusal = `RAISE 'snowflake_id.leases is filled by a subscription, which a record written '
      'here could stop. Apply this on the publisher first.';`;
  return `DECLARE
  lease record;
  stored jsonb;
  open_part integer;
  recorded_id bigint;
BEGIN
  SELECT * INTO lease FROM snowflake_id.leases WHERE record ->> 'holder' = ${HOLDER};
  recorded_id := substring(lease.key FROM '^${prefix}([0-9]+)$');
  IF FOUND AND (lease.namespace <> ${literal(namespace)} OR recorded_id IS NULL) THEN
    RAISE 'snowflake_id.next_id() already holds "%" of namespace "%", and a database has only '
      'one. Give the same options as before, or first run SELECT snowflake_id.remove_next_id().',
      lease.key, lease.namespace;
  END IF;
  -- The lease table may have been emptied or restored, so ask the function for its worker ID. Only
  -- a subscriber takes it from the record, which its publisher wrote.
  old_id := recorded_id;
  IF to_regprocedure('${WORKER}') IS NOT NULL THEN
    ${unlessSubscriber(`old_id := ${WORKER};`)}
  END IF;
  IF old_id = recorded_id${isNamed(settings) ? ` AND old_id = ${pool[0]}` : ''} THEN
    worker_id := old_id;
  END IF;

  ${agreeOnLayout(settings)}

  WHILE worker_id IS NULL LOOP
    ${unlessSubscriber('', refusal)}
    ${chooseWorkerId(settings)}

    -- If a process has written the record meanwhile, choose again.
    INSERT INTO snowflake_id.leases AS present (namespace, key, record)
    VALUES (${literal(namespace)}, '${prefix}' || lease.id, jsonb_build_object(
      'holder', ${HOLDER}, 'host', ${HOLDER}, 'pid', 0,
      'reservedUntil', ${layout.endsAt.getTime()}))
    ON CONFLICT (namespace, key) DO UPDATE SET record = excluded.record
    WHERE present.record = lease.record;
    IF FOUND THEN
      worker_id := lease.id;
      must_restart := worker_id IS DISTINCT FROM old_id
        OR lease.record IS NOT NULL OR recorded_id IS NOT NULL;
    END IF;
  END LOOP;
END;`;
}

/**
 * SQL that releases `old_id` and any other worker ID on record for the function, except
 * `worker_id`. They stay reserved up to `until`. A lost record is written again, since nothing else
 * tells the next holder which times are used.
 */
export function releaseOthers(settings: PoolSettings, until: string): string {
  const prefix = keyPrefix(settings);
  return unlessSubscriber(`INSERT INTO snowflake_id.leases AS present (namespace, key, record)
    SELECT ${literal(settings.namespace)}, key, jsonb_build_object(
      'holder', NULL, 'host', ${HOLDER}, 'pid', 0, 'reservedUntil', ${until})
    FROM (
      SELECT key FROM snowflake_id.leases WHERE record ->> 'holder' = ${HOLDER}
      UNION SELECT '${prefix}' || old_id
    ) AS used
    WHERE key <> concat('${prefix}', worker_id)
    ON CONFLICT (namespace, key) DO UPDATE SET record = excluded.record
    WHERE present.record ->> 'holder' = ${HOLDER}
      OR present.record -> 'reservedUntil' < excluded.record -> 'reservedUntil';`);
}

/** Runs `otherwise` on a logical subscriber, where a write could stop the replication. */
function unlessSubscriber(statement: string, otherwise = ''): string {
  return `BEGIN
    ${REFUSE_ON_SUBSCRIBER};
    ${statement}
  EXCEPTION WHEN SQLSTATE '${SUBSCRIBED}' THEN ${otherwise}
  END;`;
}

/**
 * SQL that records the namespace's layout, or checks the one on record. It never rewrites that
 * record: doing so would change the store's mark, which processes take as a sign of lost writes.
 */
function agreeOnLayout({ layout, namespace }: PoolSettings): string {
  const ours = literal(layoutRecord(layout));
  return `${unlessSubscriber(`INSERT INTO snowflake_id.leases (namespace, key, record)
    VALUES (${literal(namespace)}, '${LAYOUT_KEY}', ${ours})
    ON CONFLICT (namespace, key) DO NOTHING;`)}
  stored := ${recordOf(namespace, LAYOUT_KEY)};
  IF NOT stored @> ${ours} THEN
    RAISE 'Namespace "%" uses the layout %, but this SQL has %. Give the layout, epoch and '
      'datacenter ID of the app.', ${literal(namespace)}, stored, ${ours};
  END IF;`;
}

/**
 * SQL that chooses a free worker ID: the function's own, or else the layout's highest. If neither
 * is free, it follows lease/choose.ts, and prefers in this order: one that has not just expired,
 * one in the part of the pool that is open for claims, one never used, and a high one.
 */
function chooseWorkerId(settings: PoolSettings): string {
  const { layout, namespace, pool } = settings;
  const [min, max] = pool;
  const refusal = isNamed(settings)
    ? `RAISE 'Worker ID ${min} of namespace "%" is reserved by % (PID %) until %. Choose another.',
        ${literal(namespace)}, lease.record ->> 'host', lease.record ->> 'pid', to_timestamp(lease.until / 1000);`
    : `RAISE 'All worker IDs from ${min} to ${max} of namespace "%" are taken. Stop a process, or '
        'widen the range; \`snowflake-id workers\` lists the holders.', ${literal(namespace)};`;
  return `stored := ${recordOf(namespace, MARK_KEY)};
    open_part := CASE
      WHEN stored ->> 'mark' IS DISTINCT FROM ${markOf(namespace)}
        THEN CASE stored ->> 'reserve' WHEN '1' THEN 2 ELSE 1 END
      WHEN now_ms < (stored ->> 'since')::bigint + ${SPARES_OPEN_MS} THEN (stored ->> 'reserve')::integer
      ELSE ${HOME}
    END;
    SELECT id, record, until INTO lease
    FROM (
      SELECT generate_series(${Math.max(min, max - MAX_CHOICES + 1)}::bigint, ${max})
      ${isNamed(settings) ? '' : 'UNION SELECT old_id WHERE old_id IS NOT NULL'}
    ) AS choices (id)
    LEFT JOIN snowflake_id.leases ON namespace = ${literal(namespace)} AND key = '${keyPrefix(settings)}' || id
    CROSS JOIN coalesce((record ->> 'reservedUntil')::bigint, 0) AS until
    ORDER BY until > now_ms,
      id IS DISTINCT FROM old_id,
      id <> ${highestWorkerId(layout)},
      record ->> 'holder' IS NOT NULL AND until + ${CLOCK_MARGIN_MS} >= now_ms,
      id % ${PARTS} <> open_part,
      record IS NOT NULL,
      id DESC
    LIMIT 1;
    IF lease.until > now_ms THEN
      ${refusal}
    END IF;`;
}

function recordOf(namespace: string, key: string): string {
  return `(SELECT record FROM snowflake_id.leases WHERE namespace = ${literal(namespace)} AND key = '${key}')`;
}
