-- A page of keys with their share of their item's worth at the close of day $4. $3 is the kind of an item's state.
-- A null filter lets everything through.
SELECT
    i.item AS "item!",
    share.location AS "location?: Name",
    share.quantity AS "quantity!",
    share.value::text AS "value!",
    worth.unit_cost::text AS "unit_cost?",
    i.valuation ->> 'currency' AS "currency!",
    i.valuation ->> 'status' AS "status!: Status"
FROM view.facts i
LEFT JOIN LATERAL (
    SELECT v.valuation FROM view.facts v
    WHERE v.ledger = $1 AND v.pass = $2 AND v.kind = 5 AND v.item = i.item AND v.location = '*' -- a day's value
        AND v.day <= $4 AND NOT v.withdrawn
    ORDER BY v.day DESC
    LIMIT 1
) latest ON true
CROSS JOIN LATERAL view.worth_of(i.valuation, latest.valuation) worth
CROSS JOIN LATERAL (
    SELECT array_agg(k.location) AS locations, array_agg(coalesce(
        (
            SELECT b.close FROM view.facts b
            WHERE b.ledger = $1 AND b.pass = $2 AND b.kind = 0 AND b.item = i.item AND b.location = k.location -- a balance
                AND b.day <= $4 AND NOT b.withdrawn
            ORDER BY b.day DESC
            LIMIT 1
        ),
        (k.state -> 'settings' ->> 'opening')::numeric
    )) AS closes
    FROM view.facts k
    WHERE k.ledger = $1 AND k.pass = $2 AND k.kind = 4 AND k.item = i.item -- a key's state
) stock
CROSS JOIN LATERAL view.shares_of(worth.value, stock.locations, stock.closes) share
WHERE i.ledger = $1 AND i.pass = $2 AND i.kind = $3
    AND ($5::text IS NULL OR i.item = $5)
    AND ($6::text IS NULL OR share.location = $6)
    AND ($7::text IS NULL OR (i.item >= $7 AND (i.item > $7 OR share.location COLLATE "C" > $8)))
ORDER BY i.item, share.location COLLATE "C"
LIMIT $9
