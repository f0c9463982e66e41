-- Ends the subscriptions of the ledger $1, and records that the sender $3 has deleted it from under the name $2.
WITH ended AS (
    DELETE FROM ledger.subscriptions WHERE ledger = $1 RETURNING epoch
)
INSERT INTO ledger.deletions AS earlier (name, ledger_id, deleted_at, sender, next_epoch)
SELECT $2, $1, clock_timestamp(), $3, greatest(extract(epoch FROM clock_timestamp()) * 1000, max(epoch)) + 1
FROM ended
ON CONFLICT (name) DO UPDATE
SET ledger_id = excluded.ledger_id,
    deleted_at = excluded.deleted_at,
    sender = excluded.sender,
    next_epoch = greatest(excluded.next_epoch, earlier.next_epoch + 1),
    is_delivered = false
RETURNING deleted_at
