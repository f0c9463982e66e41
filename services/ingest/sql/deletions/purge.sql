-- Deletes up to $2 rows of the ledger $1 from each table, and says whether there were any.
WITH commits AS (
    DELETE FROM ledger.commits
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.commits WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), records AS (
    DELETE FROM ledger.records
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.records WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), settings AS (
    DELETE FROM ledger.settings
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.settings WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), documents AS (
    DELETE FROM ledger.documents
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.documents WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), changesets AS (
    DELETE FROM ledger.changesets
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.changesets WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), keys AS (
    DELETE FROM ledger.keys
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.keys WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), pages AS (
    DELETE FROM ledger.pages
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.pages WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), item_settings AS (
    DELETE FROM ledger.item_settings
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.item_settings WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), items AS (
    DELETE FROM ledger.items
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.items WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), item_pages AS (
    DELETE FROM ledger.item_pages
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.item_pages WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), outbox AS (
    DELETE FROM ledger.outbox
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.outbox WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), checkpoints AS (
    DELETE FROM ledger.checkpoints
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.checkpoints WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), period_locks AS (
    DELETE FROM ledger.period_locks
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.period_locks WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), reruns AS (
    DELETE FROM ledger.reruns
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.reruns WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), quarantine AS (
    DELETE FROM ledger.quarantine
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.quarantine WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
), losses AS (
    DELETE FROM ledger.losses
    WHERE ledger = $1 AND ctid = ANY (ARRAY(SELECT ctid FROM ledger.losses WHERE ledger = $1 LIMIT $2))
    RETURNING ledger
)
SELECT
    EXISTS (SELECT FROM commits)
    OR EXISTS (SELECT FROM records)
    OR EXISTS (SELECT FROM settings)
    OR EXISTS (SELECT FROM documents)
    OR EXISTS (SELECT FROM changesets)
    OR EXISTS (SELECT FROM keys)
    OR EXISTS (SELECT FROM pages)
    OR EXISTS (SELECT FROM item_settings)
    OR EXISTS (SELECT FROM items)
    OR EXISTS (SELECT FROM item_pages)
    OR EXISTS (SELECT FROM outbox)
    OR EXISTS (SELECT FROM checkpoints)
    OR EXISTS (SELECT FROM period_locks)
    OR EXISTS (SELECT FROM reruns)
    OR EXISTS (SELECT FROM quarantine)
    OR EXISTS (SELECT FROM losses) AS "found_any!"
