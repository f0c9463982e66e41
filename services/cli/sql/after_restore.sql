
-- Ends a restore, inside its transaction. It runs against the backup's schema, which may be any release's.
DO $$
DECLARE
    name text;
    known bigint;
    last bigint;
BEGIN
    FOR name, known IN SELECT key, value FROM jsonb_each_text(current_setting('refold.schemas')::jsonb) LOOP
        EXECUTE format('SELECT max(version) FROM %I.migrations', name) INTO last;
        IF last > known THEN
            RAISE 'the backup is of a newer release: its % schema has migration %; upgrade refold', name, last;
        END IF;
    END LOOP;
END
$$;

-- No relay keeps a lease through a restore.
SELECT setval('ledger.fences', greatest(nextval('ledger.fences'), current_setting('refold.last_fence')::bigint));
UPDATE ledger.subscriptions SET fence = nextval('ledger.fences'), relay = NULL, lease_until = NULL;

-- Receivers hold versions that the ledger will use again. The view is restored with the ledger, or heals itself.
UPDATE ledger.subscriptions
SET epoch = greatest(extract(epoch FROM now()) * 1000, epoch + 1, current_setting('refold.last_epoch')::bigint + 1),
    sequence = 0,
    resync_reason = 'the ledger was restored from a backup',
    batch_key = NULL, batch_through = NULL, batch_head = NULL, batch_cut_at = NULL,
    failures = 0, failing_since = NULL, next_attempt_at = NULL
WHERE name <> 'view';
