-- The keys that match $2 and $3, after the key $4, $5. A key whose own row is lost is still known by its pages or its
-- settings, and if it is named in full, by its records.
SELECT item AS "item!: Name", location AS "location!: Name"
FROM (
    (
        SELECT item, location FROM ledger.keys
        WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND ($3::text IS NULL OR location = $3)
          AND (item, location) > ($4, $5)
        ORDER BY item, location
        LIMIT $6
    ) UNION (
        SELECT DISTINCT item, location FROM ledger.pages
        WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND ($3::text IS NULL OR location = $3)
          AND (item, location) > ($4, $5)
        ORDER BY item, location
        LIMIT $6
    ) UNION (
        SELECT DISTINCT item, location FROM ledger.settings
        WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND ($3::text IS NULL OR location = $3)
          AND (item, location) > ($4, $5)
        ORDER BY item, location
        LIMIT $6
    ) UNION (
        SELECT item, location FROM ledger.records
        WHERE ledger = $1 AND item = $2 AND location = $3 AND (item, location) > ($4, $5)
        LIMIT 1
    ) UNION (
        SELECT item, to_location FROM ledger.records
        WHERE ledger = $1 AND item = $2 AND to_location = $3 AND (item, to_location) > ($4, $5)
        LIMIT 1
    )
) known
ORDER BY item, location
LIMIT $6
