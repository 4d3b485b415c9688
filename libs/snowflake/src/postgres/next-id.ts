import { invalidLayout } from '../id/layout-spec.js';
import type { Layout } from '../id/layout.js';
import { layoutRecord } from '../lease/records.js';
import { highestWorkerId, type PoolSettings } from '../lease/settings.js';
import {
  CREATE_LEASE_TABLE,
  literal,
  PUBLISHED,
  TAKE_SET_UP_LOCK,
} from '../stores/postgres/statements.js';
import { claimWorkerId, isNamed, releaseOthers } from './next-id-claim.js';
import {
  FUNCTIONS,
  lastTick,
  nextIdFunction,
  nextTickFunction,
  NOW_MS,
  STATE,
  stopIssuing,
  usedUpAt,
  WORKER,
  WORKER_BODY,
} from './next-id-functions.js';

/**
 * An older release's `next_id()` has its worker ID in its body. A transaction that is open during a
 * move can make one more ID with that body, so the old worker ID stays reserved for a day.
 */
const LAST_CALLS_MS = 86_400_000;

/**
 * The SQL that installs `next_id()`. It is one statement, so an error changes nothing. Sessions may
 * apply it at the same time, though above READ COMMITTED one may get a serialization error.
 */
export function nextIdSetUp(settings: PoolSettings): string {
  checkLayout(settings.layout);
  return `-- Installs snowflake_id.next_id(). It can be applied more than once.
DO $set_up$
DECLARE
  now_ms bigint;
  worker_id bigint;
  old_id bigint;
  last_used bigint;
  must_restart boolean := false;
BEGIN
PERFORM ${TAKE_SET_UP_LOCK};
now_ms := ${NOW_MS};

BEGIN
  ${CREATE_LEASE_TABLE};
EXCEPTION WHEN SQLSTATE '${PUBLISHED}' THEN
  RAISE 'The publication % would include the lease table, and a subscriber that lacks the table '
    'would stop. First run the output of plain \`snowflake-id sql\` on each subscriber, and then '
    'on this database.', SQLERRM;
END;

${claimWorkerId(settings)}

${createState(settings.layout)}

${restart(settings)}

EXECUTE format('CREATE OR REPLACE FUNCTION ${WORKER} RETURNS bigint
  LANGUAGE sql IMMUTABLE AS $$${WORKER_BODY}$$', worker_id);
-- Whoever owns the rest must be able to apply this again.
EXECUTE format('ALTER FUNCTION ${WORKER} OWNER TO %s',
  (SELECT relowner::regrole FROM pg_class WHERE oid = '${STATE}'::regclass));

${nextTickFunction(settings)};

${nextIdFunction(settings)};

${removeFunction(settings)};

-- A caller also needs USAGE on the schema. The schema's owner must grant that.
GRANT USAGE ON SEQUENCE ${STATE} TO PUBLIC;
GRANT EXECUTE ON FUNCTION ${FUNCTIONS} TO PUBLIC;
${isNamed(settings) ? '' : noticeUnlessHighest(settings.layout)}
END $set_up$;`;
}

/**
 * SQL that creates the sequence. The layout is stored as the sequence's comment, so that a change
 * of layout is noticed even after the lease records have been deleted.
 */
function createState(layout: Layout): string {
  const ours = literal(layoutRecord(layout));
  const stored = `obj_description('${STATE}'::regclass, 'pg_class')`;
  return `IF to_regclass('${STATE}') IS NULL THEN
  CREATE SEQUENCE ${STATE} CACHE 1 NO CYCLE;
  COMMENT ON SEQUENCE ${STATE} IS ${ours};
  must_restart := true;
ELSIF ${stored} <> ${ours} THEN
  RAISE 'snowflake_id.next_id() has the layout %, but this SQL has %. Give the same layout, or '
    'first run SELECT snowflake_id.remove_next_id().',
    ${stored}, ${ours};
END IF;`;
}

/**
 * SQL that starts the sequence in a tick that no earlier holder of the worker ID has used. The
 * sequence may go back to the present time only if the user has named a new worker ID. Unlike
 * `setval`, RESTART is rolled back if the set-up fails.
 */
function restart(settings: PoolSettings): string {
  const { layout } = settings;
  const start = isNamed(settings)
    ? `CASE WHEN worker_id <> old_id THEN ${NOW_MS} ELSE last_used END`
    : 'last_used';
  const lastCalls = `CASE WHEN to_regprocedure('${WORKER}') IS NULL
        THEN ${NOW_MS} + ${LAST_CALLS_MS} END`;
  return `IF must_restart THEN
    ${stopIssuing(layout)}
    ${releaseOthers(settings, `greatest(last_used, ${lastCalls})`)}
    EXECUTE format('ALTER SEQUENCE ${STATE} RESTART %s',
      ${usedUpAt(layout, `greatest(now_ms, ${start})`)});
END IF;`;
}

/** `remove_next_id()`, which drops the functions and the sequence, and releases the worker ID. */
function removeFunction(settings: PoolSettings): string {
  return `CREATE OR REPLACE FUNCTION snowflake_id.remove_next_id() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $function$
  DECLARE
    old_id bigint := ${WORKER};
    worker_id bigint; -- None is kept.
    last_used bigint;
  BEGIN
    DROP FUNCTION ${FUNCTIONS}, snowflake_id.remove_next_id();
    ${stopIssuing(settings.layout)}
    DROP SEQUENCE ${STATE};
    ${releaseOthers(settings, 'last_used')}
  END $function$`;
}

function noticeUnlessHighest(layout: Layout): string {
  const highest = highestWorkerId(layout);
  return `IF worker_id <> ${highest} THEN
  RAISE NOTICE 'snowflake_id.next_id() has the worker ID %, and not the highest. So it stops if its '
    'lease record is lost, and a process that cannot see that record can repeat its IDs. Once '
    'nothing else has the highest, apply this with --worker-id ${highest}.', worker_id;
END IF;`;
}

function checkLayout(layout: Layout): void {
  if (layout.workerBits === 0) {
    throw invalidLayout(
      'next_id() needs a worker ID of its own, and this layout has only one. Use a layout with ' +
        'workerBits of 1 or more',
    );
  }
  const endsAt = layout.timeOf(lastTick(layout) + 1);
  if (endsAt <= Date.now()) {
    throw invalidLayout(
      `With this layout, next_id() has no IDs after ${new Date(endsAt).toISOString()}. Use a ` +
        'later epoch, a longer tick or more timestampBits',
    );
  }
}
