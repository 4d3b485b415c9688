// The queries of definitions.ts for views and materialized views, with their owners and grants.
import { setOwner } from './owner.js';

/** The grants on the view `c` and on its columns. */
const GRANTS = `
  SELECT '' AS columns, item.*, ordinality AS place FROM aclexplode(c.relacl) WITH ORDINALITY AS item
  UNION ALL
  SELECT format(' (%I)', attname), item.*, ordinality
  FROM pg_attribute, aclexplode(attacl) WITH ORDINALITY AS item WHERE attrelid = c.oid`;

const GRANTEE = `CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END`;

/** ALTER DEFAULT PRIVILEGES can give a new view grants that the old one did not have. */
const REVOKE_DEFAULTS = `$$EXECUTE (SELECT coalesce('REVOKE ALL ON ' || %1$L || ' FROM ' || string_agg(DISTINCT ${GRANTEE}, ', '), '')
  FROM pg_class, aclexplode(relacl) WHERE oid = %1$L::regclass AND grantee <> relowner)$$`;

export const VIEW = `
SELECT c.oid, ARRAY[c.oid] AS tables, format('DROP %s %s', kind, name) AS drop,
  -- LOCK would take every table that the view reads, and refuses a materialized view.
  format('ALTER %s %s SET SCHEMA %s', kind, name, relnamespace::regnamespace) AS lock,
  ARRAY[
    concat('CREATE ', kind, ' ', name, ' USING ' || quote_ident(amname),
      (SELECT ' WITH (' || string_agg(format('%s%s = %L', prefix, option_name, option_value), ', ') || ')'
       FROM (VALUES ('', c.reloptions), ('toast.', (SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid)))
         AS lists (prefix, list), pg_options_to_table(list)),
      ' TABLESPACE ' || quote_ident(spcname), E' AS\\n', rtrim(pg_get_viewdef(c.oid), ';'),
      CASE relkind WHEN 'm' THEN ' WITH NO DATA' END),
    ${setOwner("format('ALTER %s %s', kind, name)", 'relowner')},
    format(${REVOKE_DEFAULTS}, name),
    (SELECT 'REVOKE ' || string_agg(privilege_type, ', ') || format(' ON %s FROM %s', name, relowner::regrole)
     FROM aclexplode(acldefault('r', relowner)) WHERE NOT relacl @> makeaclitem(grantee, grantor, privilege_type, false))
  ] || ARRAY(
    SELECT format('GRANT %s ON %s TO %s%s', string_agg(privilege_type || columns, ', '), name, ${GRANTEE},
      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM (${GRANTS}) AS grants WHERE grantee <> relowner OR columns <> '' OR is_grantable
    GROUP BY columns, grantee, is_grantable ORDER BY columns, min(place)
  ) || ARRAY(
    SELECT format('ALTER %s %s ALTER COLUMN %I %s', kind, name, attname, setting)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid, unnest(ARRAY[
      'SET STATISTICS ' || nullif(attstattarget, -1),
      -- Recent servers keep markers of their own among the options.
      (SELECT 'SET (' || string_agg(option, ', ') || ')' FROM unnest(attoptions) AS option WHERE option !~ '^pg_'),
      'SET STORAGE ' || CASE nullif(attstorage, typstorage)
        WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
      'SET COMPRESSION ' || CASE to_jsonb(pg_attribute) ->> 'attcompression' WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END
    ]) AS setting
    WHERE attrelid = c.oid AND attnum > 0 AND setting IS NOT NULL) AS create,
  CASE WHEN relkind = 'm' AND relispopulated THEN format('REFRESH %s %s', kind, name) END AS refresh,
  CASE WHEN relpersistence = 't' THEN 'is temporary. End the session that has it'
    ELSE (SELECT min(format('has a grant from %s, who is not its owner. Revoke it, and grant it again afterwards', grantor::regrole))
      FROM (${GRANTS}) AS grants WHERE grantor <> relowner)
  END AS obstacle
FROM pg_class c
CROSS JOIN LATERAL (SELECT c.oid::regclass AS name,
  CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind) AS names
LEFT JOIN pg_am a ON a.oid = relam
LEFT JOIN pg_tablespace s ON s.oid = reltablespace
WHERE c.oid = ANY ($1)`;

export const VIEW_DEFAULT = `
SELECT oid, ARRAY[adrelid] AS tables, NULL AS drop,
  ARRAY[format('ALTER VIEW %s ALTER COLUMN %I SET DEFAULT %s',
    adrelid::regclass, attname, pg_get_expr(adbin, adrelid))] AS create
FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE oid = ANY ($1)`;
