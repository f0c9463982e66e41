-- Notes, as statements, the rights that roles have in the schemas that a restore is about to drop. The place's own
-- rights are newer than the backup's, so they replace those in `refold.grants`.
WITH schemas AS (
    SELECT oid, nspname, nspowner, nspacl
    FROM pg_namespace
    WHERE current_setting('refold.schemas')::jsonb ? nspname
), objects (prefix, columns, object, acl) AS (
    SELECT '', '', format('SCHEMA %I', nspname), coalesce(nspacl, acldefault('n', nspowner))
    FROM schemas
    UNION ALL
    SELECT '', '', format('TABLE %s', c.oid::regclass), coalesce(c.relacl, acldefault('r', c.relowner))
    FROM pg_class c JOIN schemas s ON s.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'v')
    UNION ALL
    SELECT '', '', format('SEQUENCE %s', c.oid::regclass), coalesce(c.relacl, acldefault('s', c.relowner))
    FROM pg_class c JOIN schemas s ON s.oid = c.relnamespace
    WHERE c.relkind = 'S'
    UNION ALL
    SELECT '', format('(%I)', a.attname), format('TABLE %s', c.oid::regclass), a.attacl
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN schemas s ON s.oid = c.relnamespace
    WHERE a.attacl IS NOT NULL AND NOT a.attisdropped
    UNION ALL
    SELECT '', '', format('ROUTINE %s', p.oid::regprocedure), p.proacl
    FROM pg_proc p JOIN schemas s ON s.oid = p.pronamespace
    WHERE p.proacl IS NOT NULL
    UNION ALL
    SELECT
        format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I ', d.defaclrole::regrole, s.nspname),
        '',
        CASE d.defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'ROUTINES' ELSE 'TYPES' END,
        d.defaclacl
    FROM pg_default_acl d JOIN schemas s ON s.oid = d.defaclnamespace
), statements (step, statement) AS (
    -- Anyone may call a new function, so that is taken back first.
    SELECT 1, format('REVOKE ALL ON %s FROM PUBLIC', object)
    FROM objects
    WHERE object LIKE 'ROUTINE %'
    UNION ALL
    SELECT 2, format(
        '%sGRANT %s%s ON %s TO %s%s',
        prefix,
        privilege_type,
        columns,
        object,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END
    )
    FROM objects, aclexplode(acl)
)
SELECT set_config('refold.grants', jsonb_agg(statement ORDER BY step)::text, true)
FROM statements
HAVING count(*) > 0;
