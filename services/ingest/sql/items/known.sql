-- The items that match $2, after $3. One without a row of its own is still known by its keys or its settings.
SELECT item AS "item!: Name"
FROM (
    (
        SELECT item FROM ledger.items
        WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND item > $3
        ORDER BY item
        LIMIT $4
    ) UNION (
        SELECT DISTINCT item FROM ledger.keys
        WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND item > $3
        ORDER BY item
        LIMIT $4
    ) UNION (
        SELECT DISTINCT item FROM ledger.item_settings
        WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND item > $3
        ORDER BY item
        LIMIT $4
    )
) known
ORDER BY item
LIMIT $4
