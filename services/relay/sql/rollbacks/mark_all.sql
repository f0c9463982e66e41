-- The view of the ledger $1, held with the fence $2, shows a rollback. Unless that was expected, every subscriber of
-- every ledger needs a resync for the reason $3, and the other views are expected to show it too.
UPDATE ledger.subscriptions
SET in_doubt = (name = 'view'),
    needs_resync = CASE WHEN name <> 'view' THEN coalesce(needs_resync, $3) END
WHERE EXISTS (
    SELECT FROM ledger.subscriptions WHERE ledger = $1 AND name = 'view' AND fence = $2 AND NOT in_doubt
)
