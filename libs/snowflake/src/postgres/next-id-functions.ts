// The SQL functions behind `snowflake_id.next_id()`. Their only state is one sequence, whose value
// is `tick << countBits | count`. That value only rises: `nextval` raises the count, and only a
// session that holds a lock moves the tick. Users' databases store the value, so every later
// release must read it in the same way.
import type { Layout } from '../id/layout.js';
import type { PoolSettings } from '../lease/settings.js';
import { literal } from '../stores/postgres-statements.js';

/** The holder and the host in the function's lease record. */
export const HOLDER = literal('snowflake_id.next_id()');
export const STATE = 'snowflake_id.next_id_state';

/** The key of the advisory lock. Its bytes spell "snowtick". */
const TICK_LOCK = '8317708120644739947';
/** An error code that `next_tick` raises and catches itself, in order to release its lock. */
const UNLOCK = 'SF002';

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

/**
 * `next_id()` itself, which usually takes no lock. The text is a template for SQL's `format`, which
 * fills in the worker ID.
 *
 * Every name and operator is written with its schema, because setting `search_path` would cost more
 * than the rest of the call.
 */
export function nextIdTemplate({ layout, datacenterId }: PoolSettings, leaseKey: string): string {
  const { shifts } = layout;
  const bits = countBits(layout);
  const [tick, count] = [op('state', '>>', bits), op('state', '&', 2 ** bits - 1)];
  const fields = [
    op(tick, '<<', shifts.timestamp),
    op(count, '<<', shifts.sequence),
    op(layout.join(0, datacenterId, 0, 0), '|', op('%1$s::bigint', '<<', shifts.workerId)),
  ];
  return `CREATE OR REPLACE FUNCTION snowflake_id.next_id() RETURNS bigint
  LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $function$
  DECLARE
    state bigint := pg_catalog.nextval('${STATE}');
  BEGIN
    IF ${isUnusable(layout)}
    THEN
      state := snowflake_id.next_tick('${leaseKey}');
    END IF;
    RETURN ${fields.join('\n      OPERATOR(pg_catalog.|) ')};
  END $function$`;
}

/**
 * `next_tick()`, which moves the state to a new tick. It runs with its owner's rights, so that
 * callers need no right to set the sequence.
 *
 * It ends by raising an error and catching it. That releases its locks at once, as a cancelled
 * statement does too. The sequence keeps its new value, since `setval` is never rolled back.
 */
export function nextTickFunction({ layout, namespace }: PoolSettings): string {
  const { tickMs, epoch } = layout;
  const bits = countBits(layout);
  const endsAt = new Date(layout.timeOf(lastTick(layout) + 1)).toISOString();
  return `CREATE OR REPLACE FUNCTION snowflake_id.next_tick(lease_key text) RETURNS bigint
  LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
  AS $function$
  DECLARE
    state bigint;
    now_ms bigint;
    tick bigint;
  BEGIN
    IF NOT EXISTS (
      SELECT FROM snowflake_id.leases
      WHERE namespace = ${literal(namespace)} AND key = lease_key AND record ->> 'holder' = ${HOLDER}
    ) THEN
      RAISE 'snowflake_id.next_id() has stopped: its lease record "%" is gone, so a process may '
        'be given its worker ID. Apply the output of \`snowflake-id sql --next-id\` again.', lease_key;
    END IF;

    PERFORM pg_advisory_xact_lock(${TICK_LOCK});
    state := nextval('${STATE}');
    IF ${isUnusable(layout)}
    THEN
      now_ms := ${NOW_MS};
      tick := ${tickAt(layout, 'now_ms')};
      IF tick <= state >> ${bits} THEN
        -- Wait for the clock's next tick, so that the IDs' time never runs faster than the clock.
        PERFORM pg_sleep((${tickMs} - mod(abs(now_ms - ${epoch}), ${tickMs})) / 1000.0);
        tick := greatest(${tickAt(layout, NOW_MS)}, (state >> ${bits}) + 1);
      END IF;
      IF tick > ${lastTick(layout)} THEN
        RAISE 'snowflake_id.next_id() has no IDs after ${endsAt}. Check the server''s clock.';
      END IF;
      state := setval('${STATE}', tick << ${bits});
    END IF;
    RAISE SQLSTATE '${UNLOCK}';
  EXCEPTION WHEN SQLSTATE '${UNLOCK}' THEN
    RETURN state;
  END $function$`;
}

/**
 * `remove_next_id()`, which drops the functions and the sequence. It releases the worker ID for
 * times after the last ID.
 */
export function removeFunction({ layout }: PoolSettings): string {
  const lastUsed = `(last_value >> ${countBits(layout)}) * ${layout.tickMs} + ${layout.epoch}`;
  return `CREATE OR REPLACE FUNCTION snowflake_id.remove_next_id() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $function$
  DECLARE
    last_used bigint;
  BEGIN
    DROP FUNCTION snowflake_id.next_id(), snowflake_id.next_tick(text), snowflake_id.remove_next_id();
    -- This changes nothing, but its lock waits for every transaction that has taken an ID, and
    -- blocks all others.
    ALTER SEQUENCE ${STATE} NO CYCLE;
    SELECT greatest(${lastUsed}, ${NOW_MS})
    INTO last_used FROM ${STATE};
    DROP SEQUENCE ${STATE};
    UPDATE snowflake_id.leases
    SET record = record || jsonb_build_object('holder', NULL, 'reservedUntil', last_used)
    WHERE record ->> 'holder' = ${HOLDER};
  END $function$`;
}

/** An SQL condition: the tick in `state` has no IDs left, or the clock has passed it. */
function isUnusable(layout: Layout): string {
  const { tickMs, epoch, sequenceBits } = layout;
  const bits = countBits(layout);
  const seconds = (ms: number): string => `'${ms / 1000}'::double precision`;
  const endsAt = op(
    op(op('state', '>>', bits), '*', seconds(tickMs)),
    '+',
    seconds(epoch + tickMs),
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
