-- A backup from Citus sees each node at a moment of its own, and a ledger may have been made or deleted in between.
-- The heads are the later, so the names follow them. Of two heads with one name, the older was deleted.
UPDATE ledger.ledgers SET name = NULL WHERE id NOT IN (SELECT max(id) FROM ledger.ledgers GROUP BY name);
WITH deleted AS (
    SELECT id, name FROM ledger.names
    WHERE name IS NOT NULL AND id NOT IN (SELECT id FROM ledger.ledgers WHERE name IS NOT NULL)
), revoked AS (
    UPDATE ledger.tokens SET revoked_at = now() WHERE ledger IN (SELECT name FROM deleted) AND revoked_at IS NULL
)
INSERT INTO ledger.deletions (name, ledger_id, deleted_at, next_epoch)
SELECT name, id, now(), extract(epoch FROM now()) * 1000 FROM deleted
ON CONFLICT (name) DO UPDATE
SET ledger_id = excluded.ledger_id, deleted_at = excluded.deleted_at, next_epoch = excluded.next_epoch, is_delivered = false;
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
