-- Spreads the schema that `refold.schema` names over a Citus cluster's workers, by ledger. It leaves alone what is
-- spread already, so it also runs after each later migration, for the tables and functions that are new.
DO $$
DECLARE
    schema_name text := current_setting('refold.schema');
    heads text := schema_name || '.ledgers';
    two_phase_commit regclass := schema_name || '.two_phase_commit';
    spread regclass[] := '{}';
    each_table regclass;
    each_function record;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = heads::regclass) THEN
        PERFORM create_distributed_table(heads, 'id', colocate_with => 'none');
        PERFORM citus_add_local_table_to_metadata(two_phase_commit);
        spread := spread || heads::regclass;
    END IF;

    -- Each table that goes by a ledger's id, but for the queues that a service reads across all ledgers.
    FOR each_table IN
        SELECT c.oid
        FROM pg_class c
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = 'ledger' AND a.atttypid = 'integer'::regtype
        WHERE c.relnamespace = schema_name::regnamespace
          AND c.relkind = 'r'
          AND c.relname NOT IN ('subscriptions', 'attempts', 'unswept')
          AND c.oid NOT IN (SELECT logicalrelid FROM pg_dist_partition)
        ORDER BY c.oid
    LOOP
        PERFORM create_distributed_table(each_table, 'ledger', colocate_with => heads);
        spread := spread || each_table;
    END LOOP;

    -- The rows have been copied to the workers. Tables that refer to the heads must be emptied with them.
    FOREACH each_table IN ARRAY spread LOOP
        PERFORM truncate_local_data_after_distributing_table(each_table);
    END LOOP;

    -- Citus has copied only those functions to the workers that were made after it was installed. The ones that call
    -- others go last.
    FOR each_function IN
        SELECT oid::regprocedure AS signature
        FROM pg_proc
        WHERE pronamespace = schema_name::regnamespace
          AND proargnames[1] IS DISTINCT FROM 'ledger'
          AND oid NOT IN (SELECT objid FROM pg_dist_object WHERE classid = 'pg_proc'::regclass)
        ORDER BY strpos(prosrc, schema_name || '.') > 0
    LOOP
        PERFORM create_distributed_function(each_function.signature);
    END LOOP;

    -- A call of one of these goes whole to the ledger's worker, also from within a transaction.
    FOR each_function IN
        SELECT oid::regprocedure AS signature
        FROM pg_proc
        WHERE pronamespace = schema_name::regnamespace AND proname IN ('store_commit', 'store_rows')
    LOOP
        PERFORM create_distributed_function(
            each_function.signature, 'ledger_id', colocate_with => heads, force_delegation => true
        );
    END LOOP;

    -- Citus refuses a SQL function that reads a ledger, and takes the same query in PL/pgSQL. They are written in SQL
    -- because plain PostgreSQL can then apply a caller's filters inside them.
    FOR each_function IN
        SELECT p.oid, p.oid::regproc AS name, p.prosrc AS query
        FROM pg_proc p
        JOIN pg_language l ON l.oid = p.prolang
        WHERE p.pronamespace = schema_name::regnamespace AND l.lanname = 'sql' AND p.proargnames[1] = 'ledger'
    LOOP
        EXECUTE format(
            'CREATE OR REPLACE FUNCTION %s(%s) RETURNS %s LANGUAGE plpgsql STABLE AS %L',
            each_function.name,
            pg_get_function_arguments(each_function.oid),
            pg_get_function_result(each_function.oid),
            format(E'#variable_conflict use_column\nBEGIN RETURN QUERY %s; END', each_function.query)
        );
    END LOOP;
END
$$;
