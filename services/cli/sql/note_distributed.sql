-- Notes in `refold.distributed` which schemas a Citus cluster has distributed here. A backup does not say that.
DO $$
DECLARE
    schemas jsonb := '[]';
BEGIN
    IF to_regclass('pg_dist_partition') IS NOT NULL THEN
        -- Each worker must see all the changes on one connection.
        SET LOCAL citus.multi_shard_modify_mode = 'sequential';
        SELECT coalesce(jsonb_agg(c.relnamespace::regnamespace), '[]') INTO schemas
        FROM pg_dist_partition p
        JOIN pg_class c ON c.oid = p.logicalrelid
        WHERE c.relname = 'ledgers';
    END IF;
    PERFORM set_config('refold.distributed', schemas::text, true);
END
$$;
