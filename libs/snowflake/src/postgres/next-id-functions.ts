// The SQL functions behind `snowflake_id.next_id()`. Their only state is one sequence, whose value
// is `tick << countBits | count`. That value only rises: `nextval` raises the count, and only a
// session that holds a lock moves the tick. So every value whose count fits is a new, higher ID,
// whatever the clock says. Users' databases store the value, so every later release must read it in
// the same way.
import type { Layout } from '../id/layout.js';
import { highestWorkerId, type PoolSettings } from '../lease/settings.js';
import { literal } from '../stores/postgres/statements.js';

/** The holder and the host in the function's lease record. */
export const HOLDER = literal('snowflake_id.next_id()');
export const STATE = 'snowflake_id.next_id_state';
export const WORKER = 'snowflake_id.next_id_worker()';
/** The body of the function `WORKER`, as a template for SQL's `format`. */
export const WORKER_BODY = 'SELECT %s::bigint';
export const FUNCTIONS = `snowflake_id.next_id(), snowflake_id.next_tick(text), ${WORKER}`;

/** The key of the advisory lock. Its bytes spell "snowtick". */
const TICK_LOCK = '8317708120644739947';
/** An error code that `next_tick` raises and catches itself, in order to release its lock. */
const UNLOCK = 'SF003';
/** A caller may use a tick this long after its end, rather than queue for the lock. */
const GRACE_MS = 100;

/**
 * The width of the count, which is more than the layout's sequence needs. Callers that find a tick
 * used up have still raised the count. The spare bits have room for more such callers than a server
 * can have sessions, so the count never overflows into the tick.
 */
function countBits({ shifts }: Layout): number {
  return Math.max(shifts.timestamp, 20);
}

/** The layout's last tick, as far as the state can hold it. */
export function lastTick(layout: Layout): number {
  return Math.min(layout.lastTick, 2 ** (63 - countBits(layout)) - 1);
}

/** SQL for the state value that marks the tick at `unixMs` as used up. */
export function usedUpAt(layout: Layout, unixMs: string): string {
  return `(${tickAt(layout, unixMs)} << ${countBits(layout)}) + ${2 ** layout.sequenceBits}`;
}

export const NOW_MS = "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint";

/** The start of a lease record's key. The worker ID follows it. */
export function keyPrefix({ datacenterId }: PoolSettings): string {
  return `worker-${datacenterId}-`;
}

/**
 * SQL that stops the function for the rest of this transaction, and then sets `last_used` to a time
 * that no ID has passed.
 */
export function stopIssuing(layout: Layout): string {
  const lastUsed = `(last_value >> ${countBits(layout)}) * ${layout.tickMs} + ${layout.epoch}`;
  return `-- This changes nothing, but its lock waits for every transaction that has taken an ID, and
    -- blocks all others.
    ALTER SEQUENCE ${STATE} NO CYCLE;
    SELECT greatest(${lastUsed}, ${NOW_MS})
    INTO last_used FROM ${STATE};`;
}

/**
 * `next_id()` itself, which usually takes no lock. Postgres prepares each of its operators anew in
 * every transaction, so it has as few as it can.
 *
 * Every name and operator is written with its schema, because setting `search_path` would cost more
 * than the rest of the call.
 *
 * The worker ID comes from a function, which Postgres folds into a constant. A call that has waited
 * for a move to another worker ID then uses the new worker ID.
 */
export function nextIdFunction({ layout, datacenterId }: PoolSettings): string {
  const { shifts } = layout;
  const bits = countBits(layout);
  const tick = op(op('state', '>>', bits), '<<', shifts.timestamp);
  const count = op(op('state', '&', 2 ** bits - 1), '<<', shifts.sequence);
  const isInPlace = bits === shifts.timestamp && shifts.sequence === 0;
  const worker = op(layout.join(0, datacenterId, 0, 0), '|', op(WORKER, '<<', shifts.workerId));
  return `CREATE OR REPLACE FUNCTION snowflake_id.next_id() RETURNS bigint
  LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $function$
  DECLARE
    state bigint := pg_catalog.nextval('${STATE}');
  BEGIN
    IF ${isUnusable(layout)}
    THEN
      state := snowflake_id.next_tick(NULL);
    END IF;
    RETURN ${op(isInPlace ? 'state' : op(tick, '|', count), '|', worker)};
  END $function$`;
}

/**
 * `next_tick()`, which moves the state to a new tick. It runs with its owner's rights, so that
 * callers need no right to set the sequence. It ignores its argument, which the `next_id()` of an
 * older release still passes while the set-up replaces it.
 *
 * It ends by raising an error and catching it. That releases its locks and undoes its setting at
 * once, as a cancelled statement does too. The sequence keeps its new value, since `setval` is
 * never rolled back.
 */
export function nextTickFunction(settings: PoolSettings): string {
  const { layout, namespace } = settings;
  const { tickMs, epoch } = layout;
  const bits = countBits(layout);
  const endsAt = new Date(layout.timeOf(lastTick(layout) + 1)).toISOString();
  const key = `'${keyPrefix(settings)}' || ${WORKER}::text`;
  return `CREATE OR REPLACE FUNCTION snowflake_id.next_tick(lease_key text) RETURNS bigint
  LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
  AS $function$
  DECLARE
    state bigint;
    now_ms bigint;
    tick bigint;
  BEGIN
    -- No process leases the highest worker ID, so that one needs no record.
    IF ${WORKER} <> ${highestWorkerId(layout)} THEN
      IF NOT EXISTS (
        SELECT FROM snowflake_id.leases
        WHERE namespace = ${literal(namespace)} AND key = ${key} AND record ->> 'holder' = ${HOLDER}
      ) THEN
        -- A call always runs the newest function, but a query may see an older snapshot.
        IF NOT EXISTS (
          SELECT FROM pg_proc
          WHERE oid = '${WORKER}'::regprocedure AND prosrc = format('${WORKER_BODY}', ${WORKER})
        ) THEN
          RAISE serialization_failure USING MESSAGE =
            'snowflake_id.next_id() got its worker ID after this transaction began. Retry the transaction.';
        END IF;
        RAISE 'snowflake_id.next_id() has stopped: its lease record "%" is gone, so a process may '
          'be given its worker ID. Apply the output of \`snowflake-id sql --next-id\` again.', ${key};
      END IF;
    END IF;

    IF NOT pg_try_advisory_xact_lock(${TICK_LOCK}) THEN
      -- Another session is moving the tick, and may itself be waiting for a core.
      state := nextval('${STATE}');
      IF NOT (${isUnusable(layout, GRACE_MS)})
      THEN RETURN state; END IF;
      -- This wait is not for a transaction, so it must not count against the caller's limit.
      PERFORM set_config('lock_timeout', '0', true);
      PERFORM pg_advisory_xact_lock(${TICK_LOCK});
    END IF;

    state := nextval('${STATE}');
    now_ms := ${NOW_MS};
    tick := ${tickAt(layout, 'now_ms')};
    IF tick <= state >> ${bits} THEN
      IF state & ${2 ** bits - 1} < ${2 ** layout.sequenceBits} THEN RAISE SQLSTATE '${UNLOCK}'; END IF;
      -- Wait for the clock's next tick, so that the IDs' time never runs faster than the clock.
      PERFORM pg_sleep((${tickMs} - mod(abs(now_ms - ${epoch}), ${tickMs})) / 1000.0);
      tick := greatest(${tickAt(layout, NOW_MS)}, (state >> ${bits}) + 1);
    END IF;
    IF tick > ${lastTick(layout)} THEN
      RAISE 'snowflake_id.next_id() has no IDs after ${endsAt}. Check the server''s clock.';
    END IF;
    state := setval('${STATE}', tick << ${bits});
    RAISE SQLSTATE '${UNLOCK}';
  EXCEPTION WHEN SQLSTATE '${UNLOCK}' THEN
    RETURN state;
  END $function$`;
}

/** An SQL condition: the tick in `state` has no IDs left, or it ended at least `graceMs` ago. */
function isUnusable(layout: Layout, graceMs = 0): string {
  const { tickMs, epoch, sequenceBits } = layout;
  const bits = countBits(layout);
  const seconds = (ms: number): string => `'${ms / 1000}'::double precision`;
  const endsAt = op(
    op(op('state', '>>', bits), '*', seconds(tickMs)),
    '+',
    seconds(epoch + tickMs + graceMs),
  );
  return `${op(op('state', '&', 2 ** bits - 1), '>=', 2 ** sequenceBits)}
      OR pg_catalog.clock_timestamp() OPERATOR(pg_catalog.>=) pg_catalog.to_timestamp${endsAt}`;
}

function tickAt({ epoch, tickMs }: Layout, unixMs: string): string {
  return `((${unixMs} - ${epoch}) / ${tickMs})`;
}

function op(left: string | bigint, operator: string, right: string | number): string {
  return `(${left} OPERATOR(pg_catalog.${operator}) ${right})`;
}
