-- Changes what a delivery's body holds. It changes no row if the terms are the same.
UPDATE ledger.subscriptions
SET format = $3::text::ledger.subscription_format,
    max_events = $4,
    filter = $5
WHERE ledger = $1 AND name = $2
    AND (format::text <> $3::text OR max_events <> $4 OR filter <> $5)
