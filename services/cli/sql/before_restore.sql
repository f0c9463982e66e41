-- Clears the place for a restore, inside its transaction. It runs against any release's schema, or against none.
-- `refold.schemas` names the schemas in the backup, and `refold.replace` says whether data may be thrown away.

DO $$
DECLARE
    name text;
    holds_data boolean;
    last_epoch bigint := 0;
    last_fence bigint := 0;
BEGIN
    IF current_setting('server_encoding') <> 'UTF8' THEN
        RAISE 'the database''s encoding is %; create it with the encoding UTF8', current_setting('server_encoding');
    END IF;
    FOR name IN SELECT jsonb_object_keys(current_setting('refold.schemas')::jsonb) LOOP
        IF to_regclass(name || '.migrations') IS NULL
            AND EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace(name))
        THEN
            RAISE 'the database has a schema % that is not Refold''s', name;
        END IF;
    END LOOP;

    -- Running services lock tables in an order of their own, so this may lose a deadlock, and then tries again.
    LOOP
        BEGIN
            holds_data := false;
            IF to_regclass('ledger.ledgers') IS NOT NULL THEN
                LOCK ledger.ledgers, ledger.subscriptions, ledger.tokens;
                -- Apart, because Citus keeps the heads on its workers and the other two on its coordinator.
                holds_data := EXISTS (SELECT l.id FROM ledger.ledgers l WHERE l.commit > 0 OR l.name <> 'default');
                holds_data := holds_data
                    OR EXISTS (SELECT FROM ledger.subscriptions s WHERE s.name <> 'view')
                    OR EXISTS (SELECT FROM ledger.tokens);
                SELECT coalesce(max(epoch), 0), nextval('ledger.fences') INTO last_epoch, last_fence
                FROM ledger.subscriptions;
            END IF;
            -- The place may be another ledger's view, which has a database of its own.
            IF current_setting('refold.schemas')::jsonb ? 'view' AND to_regclass('view.tokens') IS NOT NULL THEN
                holds_data := holds_data OR EXISTS (SELECT f.ledger FROM view.facts f);
                holds_data := holds_data OR EXISTS (SELECT FROM view.tokens);
            END IF;
            IF holds_data AND NOT current_setting('refold.replace')::boolean THEN
                RAISE 'the database holds data; give --replace to throw that away';
            END IF;
            FOR name IN SELECT jsonb_object_keys(current_setting('refold.schemas')::jsonb) LOOP
                EXECUTE format('DROP SCHEMA IF EXISTS %1$I CASCADE; CREATE SCHEMA %1$I', name);
            END LOOP;
            EXIT;
        EXCEPTION WHEN deadlock_detected THEN
        END;
    END LOOP;

    -- Receivers and relays may still hold these numbers.
    PERFORM set_config('refold.last_epoch', last_epoch::text, true);
    PERFORM set_config('refold.last_fence', last_fence::text, true);
END
$$;
