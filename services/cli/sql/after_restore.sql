-- Ends a restore, inside its transaction, once the backup is migrated.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN SELECT jsonb_array_elements_text(current_setting('refold.grants')::jsonb) LOOP
        BEGIN
            EXECUTE statement;
        -- The role or the object is not here, or the default privileges are another owner's.
        EXCEPTION WHEN undefined_object OR undefined_table OR undefined_column OR undefined_function
            OR insufficient_privilege THEN
        END;
    END LOOP;
END
$$;

-- No relay keeps a lease through a restore.
SELECT setval('ledger.fences', greatest(nextval('ledger.fences'), current_setting('refold.last_fence')::bigint));
UPDATE ledger.subscriptions SET fence = nextval('ledger.fences'), relay = NULL;

-- Receivers hold versions that the ledger will use again. The view is restored with the ledger, or heals itself.
UPDATE ledger.subscriptions
SET epoch = greatest(extract(epoch FROM now()) * 1000, epoch + 1, current_setting('refold.last_epoch')::bigint + 1),
    sequence = 0,
    resync_reason = 'the ledger was restored from a backup',
    needs_resync = NULL,
    batch_keys = NULL, batch_ends = NULL, batch_head = NULL, batch_cut_at = NULL,
    failures = 0, failing_since = NULL, next_attempt_at = NULL
WHERE name <> 'view';

-- That deals with this rollback, so neither another timeline nor a view that is ahead is a sign of a further one.
UPDATE ledger.subscriptions SET in_doubt = (name = 'view');
UPDATE ledger.server SET timeline = NULL, roll_call_since = NULL, roll_call_awaits = '{}';
