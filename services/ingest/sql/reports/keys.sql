-- The keys that match $2 and $3, after the key $4, $5. One whose own row is lost has no opening: it is known by its
-- settings, or by a page in a gap between the rows. Each gap takes one probe, however many pages the keys have.
WITH listed AS (
    SELECT item, location, opening, conflicts <> '[]' AS is_blocked,
           lag(item, 1, $4::text) OVER in_order AS previous_item,
           lag(location, 1, $5::text) OVER in_order AS previous_location
    FROM ledger.keys
    WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND ($3::text IS NULL OR location = $3)
      AND (item, location) > ($4, $5)
    WINDOW in_order AS (ORDER BY item, location ROWS CURRENT ROW)
    ORDER BY item, location
    LIMIT $6
),
in_gaps AS (
    SELECT next.item, next.location
    FROM listed,
    LATERAL (
        SELECT item, location FROM ledger.pages
        WHERE ledger = $1 AND ($3::text IS NULL OR location = $3)
          AND (item, location) > (listed.previous_item, listed.previous_location) AND item <= listed.item
        ORDER BY item, location
        LIMIT 1
    ) next
    WHERE (next.item, next.location) < (listed.item, listed.location)
),
after_last AS (
    SELECT next.item, next.location
    FROM (SELECT item, location FROM listed UNION ALL SELECT $4, $5 ORDER BY item DESC, location DESC LIMIT 1) last,
    LATERAL (
        SELECT item, location FROM ledger.pages
        WHERE ledger = $1 AND ($2::text IS NULL OR item <= $2) AND ($3::text IS NULL OR location = $3)
          AND (item, location) > (last.item, last.location)
        ORDER BY item, location
        LIMIT 1
    ) next
),
set_up AS (
    SELECT DISTINCT item, location FROM ledger.settings
    WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND ($3::text IS NULL OR location = $3)
      AND (item, location) > ($4, $5)
    ORDER BY item, location
    LIMIT $6
)
SELECT DISTINCT ON (item, location)
    item AS "item!: Name", location AS "location!: Name", opening AS "opening?", is_blocked AS "is_blocked!"
FROM (
    SELECT item, location, opening, is_blocked FROM listed
    UNION ALL SELECT item, location, NULL, false FROM in_gaps
    UNION ALL SELECT item, location, NULL, false FROM after_last
    UNION ALL SELECT item, location, NULL, false FROM set_up
) known
ORDER BY item, location, opening NULLS LAST
LIMIT $6
