-- A backup from Citus sees each node at a moment of its own, and a ledger may have been made or deleted in between.
-- The heads are the later, so the names follow them. Of two heads with one name, the older was deleted.
UPDATE ledger.ledgers SET name = NULL WHERE id NOT IN (SELECT max(id) FROM ledger.ledgers GROUP BY name);
DELETE FROM ledger.names WHERE id NOT IN (SELECT id FROM ledger.ledgers);
UPDATE ledger.names SET name = NULL WHERE id IN (SELECT id FROM ledger.ledgers WHERE name IS NULL);
INSERT INTO ledger.names (id, name) SELECT id, name FROM ledger.ledgers ON CONFLICT (id) DO NOTHING;

DO $$
BEGIN
    IF current_setting('refold.schemas')::jsonb ? 'view' THEN
        WITH deleted AS (
            DELETE FROM view.ledgers WHERE id NOT IN (SELECT max(id) FROM view.ledgers GROUP BY name) RETURNING id
        )
        INSERT INTO view.unswept (ledger) SELECT id FROM deleted;
        DELETE FROM view.names;
        INSERT INTO view.names (id, name) SELECT id, name FROM view.ledgers;
    END IF;
END
$$;
