-- All subscriptions in one pass, as relay $1 sees them while the relays $2 are alive too. Arrays cost less than rows.
SELECT
    count(*) FILTER (WHERE state = 'active') AS "active!",
    count(*) FILTER (WHERE state = 'active' AND (relay IS NULL OR relay <> $1 AND relay <> ALL ($2))) AS "free!",
    array_agg(ledger) FILTER (WHERE name = 'view') AS with_views,
    array_agg(fence) FILTER (WHERE relay = $1 AND state = 'active') AS fences,
    array_agg(sequence) FILTER (WHERE relay = $1 AND state = 'active') AS cursors,
    array_agg(fence) FILTER (WHERE relay = $1 AND state <> 'active') AS inactive,
    array_agg(fence) FILTER (WHERE relay = $1 AND in_doubt) AS in_doubt
FROM ledger.subscriptions
