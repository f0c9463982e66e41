-- For each wanted item: its row, or why it has none, and up to so many of the pages that hold the wanted days.
SELECT
    wanted.item AS "item!: Name",
    i.state AS "state?",
    (
        i.state IS NULL AND (
            (SELECT true FROM ledger.keys WHERE ledger = $1 AND item = wanted.item LIMIT 1) IS NOT NULL
            OR (SELECT true FROM ledger.item_settings WHERE ledger = $1 AND item = wanted.item LIMIT 1) IS NOT NULL
        )
    ) AS "is_unvalued!",
    (
        i.state IS NULL AND (
            SELECT true FROM ledger.reruns
            WHERE ledger = $1 AND item = wanted.item AND location = '' AND state IN ('pending', 'running')
            ORDER BY item -- picks the index
            LIMIT 1
        ) IS NOT NULL
    ) AS "is_queued!",
    p.first_days AS "first_days: Vec<Day>", p.last_days AS "last_days: Vec<Day>", p.pages
FROM unnest($2::text[], $3::date[], $4::date[], $5::bigint[]) WITH ORDINALITY AS wanted (item, first, last, pages, place)
LEFT JOIN LATERAL (
    SELECT state FROM ledger.items WHERE ledger = $1 AND item = wanted.item
    OFFSET 0 -- keeps this a probe for each item
) i ON true
CROSS JOIN LATERAL (
    SELECT array_agg(first_day) AS first_days, array_agg(last_day) AS last_days, array_agg(bytes) AS pages
    FROM (
        SELECT first_day, last_day, bytes FROM ledger.item_pages
        WHERE ledger = $1 AND item = wanted.item AND last_day >= wanted.first
          AND last_day <= coalesce((
              SELECT last_day FROM ledger.item_pages
              WHERE ledger = $1 AND item = wanted.item AND last_day >= wanted.last
              ORDER BY last_day
              LIMIT 1
          ), wanted.last)
        ORDER BY last_day
        LIMIT wanted.pages
    ) in_order
) p
ORDER BY wanted.place
