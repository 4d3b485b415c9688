// The part of the set-up SQL that takes a permanent worker ID for `next_id()`. It follows the same
// rules as lease/choose.ts.
import { HOME, PARTS } from '../lease/choose.js';
import { LAYOUT_KEY, layoutRecord, MARK_KEY } from '../lease/records.js';
import { CLOCK_MARGIN_MS, SPARES_OPEN_MS } from '../lease/safeguards.js';
import type { PoolSettings } from '../lease/settings.js';
import { literal, markOf } from '../stores/postgres-statements.js';
import { HOLDER } from './next-id-functions.js';

/**
 * How many worker IDs to consider, counted from the top of the pool. Processes use a wide pool from
 * its low end, so some of these are free.
 */
const MAX_CHOICES = 4096;

/** The start of a lease record's key. The worker ID follows it. */
export function keyPrefix({ datacenterId }: PoolSettings): string {
  return `worker-${datacenterId}-`;
}

/**
 * A PL/pgSQL block that sets `worker_id` to a worker ID that nobody else may use after `now_ms`. It
 * sets `is_new` if the function did not hold that worker ID before.
 */
export function claimWorkerId(settings: PoolSettings): string {
  const { namespace, pool } = settings;
  const prefix = keyPrefix(settings);
  return `DECLARE
  lease record;
  stored jsonb;
  open_part integer;
BEGIN
  SELECT * INTO lease FROM snowflake_id.leases WHERE record ->> 'holder' = ${HOLDER};
  IF FOUND THEN
    worker_id := substring(lease.key FROM '^${prefix}([0-9]+)$');
    IF lease.namespace <> ${literal(namespace)} OR worker_id IS NULL OR worker_id NOT BETWEEN ${pool[0]} AND ${pool[1]} THEN
      RAISE 'snowflake_id.next_id() already holds "%" of namespace "%", and a database has only '
        'one. Give the same options as before, or first run SELECT snowflake_id.remove_next_id().',
        lease.key, lease.namespace;
    END IF;
  ELSIF EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = 'snowflake_id.leases'::regclass) THEN
    RAISE 'snowflake_id.leases is filled by a subscription, which a record written here could '
      'stop. Apply this on the publisher first.';
  END IF;

  ${agreeOnLayout(settings)}

  WHILE worker_id IS NULL LOOP
    ${chooseWorkerId(settings)}

    -- If a process has written the record meanwhile, choose again.
    INSERT INTO snowflake_id.leases AS present (namespace, key, record)
    VALUES (${literal(namespace)}, '${prefix}' || lease.id, jsonb_build_object(
      'holder', ${HOLDER}, 'host', ${HOLDER}, 'pid', 0,
      'reservedUntil', ${settings.layout.endsAt.getTime()}))
    ON CONFLICT (namespace, key) DO UPDATE SET record = excluded.record
    WHERE present.record = lease.record;
    IF FOUND THEN worker_id := lease.id; is_new := true; END IF;
  END LOOP;
END;`;
}

/**
 * SQL that records the namespace's layout, or checks the one on record. It never rewrites that
 * record: doing so would change the store's mark, which processes take as a sign of lost writes.
 */
function agreeOnLayout({ layout, namespace }: PoolSettings): string {
  const ours = literal(layoutRecord(layout));
  return `INSERT INTO snowflake_id.leases (namespace, key, record)
  VALUES (${literal(namespace)}, '${LAYOUT_KEY}', ${ours})
  ON CONFLICT (namespace, key) DO NOTHING;
  stored := ${recordOf(namespace, LAYOUT_KEY)};
  IF NOT stored @> ${ours} THEN
    RAISE 'Namespace "%" uses the layout %, but this SQL has %. Give the layout, epoch and '
      'datacenter ID of the app.', ${literal(namespace)}, stored, ${ours};
  END IF;`;
}

/**
 * SQL that chooses a free worker ID. In order of importance, it prefers one that has not just
 * expired, one in the part of the pool that is open for claims, one never used, and a high one.
 */
function chooseWorkerId(settings: PoolSettings): string {
  const { namespace, pool } = settings;
  const [min, max] = pool;
  const refusal =
    min === max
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
    FROM generate_series(${Math.max(min, max - MAX_CHOICES + 1)}::bigint, ${max}) AS id
    LEFT JOIN snowflake_id.leases ON namespace = ${literal(namespace)} AND key = '${keyPrefix(settings)}' || id
    CROSS JOIN coalesce((record ->> 'reservedUntil')::bigint, 0) AS until
    ORDER BY until > now_ms,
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
