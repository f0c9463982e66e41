-- The keys that any revision of each wanted id names, and whether they are blocked.
SELECT
    wanted.id AS "id!: Name",
    named.item AS "item!: Name",
    named.location AS "location!: Name",
    (
        SELECT conflicts <> '[]' FROM ledger.keys
        WHERE ledger = $1 AND item = named.item AND location = named.location
    ) IS TRUE AS "is_blocked!"
FROM unnest($2::text[]) AS wanted (id)
CROSS JOIN LATERAL (
    SELECT DISTINCT item, unnest(ARRAY[location, to_location]) AS location
    FROM ledger.records
    WHERE ledger = $1 AND id = wanted.id
) named
WHERE named.location IS NOT NULL
