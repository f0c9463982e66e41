-- What the items are worth at the close of day $5, and how many have keys but no state yet.
-- $3 is the kind of an item's state, and $4 that of a key's. A null filter lets everything through.
SELECT
    round(
        coalesce(sum(
            CASE
                WHEN $7::text IS NULL THEN worth.value
                ELSE (SELECT value FROM view.shares_of(worth.value, stock.locations, stock.closes) WHERE location = $7)
            END
        ), 0),
        -- Any item shows the ledger's decimals, also where none matches.
        coalesce((
            SELECT scale((valuation ->> 'opening_value')::numeric)
            FROM view.facts
            WHERE ledger = $1 AND pass = $2 AND kind = $3
            ORDER BY item
            LIMIT 1
        ), 0)
    )::text AS "value!",
    (
        SELECT count(DISTINCT k.item)
        FROM view.facts k
        WHERE k.ledger = $1 AND k.pass = $2 AND k.kind = $4
            AND ($6::text IS NULL OR k.item = $6)
            AND ($7::text IS NULL OR k.location = $7)
            AND NOT EXISTS (
                SELECT FROM view.facts valued
                WHERE valued.ledger = $1 AND valued.pass = $2 AND valued.kind = $3 AND valued.item = k.item
                OFFSET 0 -- keeps this a probe for each key, whatever the planner believes about the table's size
            )
    ) AS "unvalued_items!"
FROM view.facts i
LEFT JOIN LATERAL (
    SELECT v.valuation FROM view.facts v
    WHERE v.ledger = $1 AND v.pass = $2 AND v.kind = 5 AND v.item = i.item AND v.location = '*' -- a day's value
        AND v.day <= $5 AND NOT v.withdrawn
    ORDER BY v.day DESC
    LIMIT 1
) latest ON true
CROSS JOIN LATERAL view.worth_of(i.valuation, latest.valuation) worth
CROSS JOIN LATERAL (
    SELECT array_agg(k.location) AS locations, array_agg(coalesce(
        (
            SELECT b.close FROM view.facts b
            WHERE b.ledger = $1 AND b.pass = $2 AND b.kind = 0 AND b.item = i.item AND b.location = k.location -- a balance
                AND b.day <= $5 AND NOT b.withdrawn
            ORDER BY b.day DESC
            LIMIT 1
        ),
        (k.state -> 'settings' ->> 'opening')::numeric
    )) AS closes
    FROM view.facts k
    WHERE k.ledger = $1 AND k.pass = $2 AND k.kind = 4 AND k.item = i.item AND $7::text IS NOT NULL -- a key's state
) stock
WHERE i.ledger = $1 AND i.pass = $2 AND i.kind = $3
    AND ($6::text IS NULL OR i.item = $6)
