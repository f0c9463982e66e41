-- Runs against the backup's schemas, which may be any release's, before they are migrated.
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
