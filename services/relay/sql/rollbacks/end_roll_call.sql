-- Ends the subscribers' doubt. With a reason $1 they need a resync, and without one they are cleared.
WITH ended AS (
    UPDATE ledger.server SET roll_call_since = NULL, roll_call_awaits = '{}'
)
UPDATE ledger.subscriptions
SET in_doubt = false, needs_resync = coalesce(needs_resync, $1)
WHERE in_doubt AND name <> 'view'
