-- A page of keys with their stock at the close of day $5. $3 is the kind of a key's state, and $4 that of a balance.
-- A null filter lets everything through.
SELECT
    k.item AS "item!",
    k.location AS "location!",
    stock.close AS "close!",
    stock.threshold AS "threshold?",
    stock.low AS "low?",
    stock.status AS "status!: Status"
FROM view.facts k
LEFT JOIN LATERAL (
    SELECT b.close
    FROM view.facts b
    WHERE b.ledger = $1 AND b.pass = $2
        AND b.kind = $4 AND b.item = k.item AND b.location = k.location
        AND b.day <= $5 AND NOT b.withdrawn
    ORDER BY b.day DESC
    LIMIT 1
) latest ON true
CROSS JOIN LATERAL view.stock_from(
    day => $5,
    last_close => latest.close,
    opening => (k.state -> 'settings' ->> 'opening')::numeric,
    first_threshold => (k.state -> 'settings' ->> 'threshold')::numeric,
    threshold_changes => k.state -> 'settings' -> 'threshold_changes',
    is_blocked => k.state -> 'conflicts' <> '[]'
) stock
WHERE k.ledger = $1 AND k.pass = $2 AND k.kind = $3
    AND ($6::text IS NULL OR k.item = $6)
    AND ($7::text IS NULL OR k.location = $7)
    AND ($8::boolean IS NULL OR stock.low = $8)
    AND ($9::boolean IS NULL OR (stock.close < 0) = $9)
    AND ($10::text IS NULL OR (k.item, k.location) > ($10, $11))
ORDER BY k.item, k.location
LIMIT $12
