-- For each wanted key: its row, its last so many pages, and what the log knows of it.
--
-- The pages come joined into one value, each behind 8 bytes that hold its number and the lengths of its two columns.
-- Arrays cost the server more.
SELECT
    wanted.place AS "place!",
    k.opening AS "opening?",
    k.threshold AS "threshold?",
    k.threshold_changes AS "threshold_changes?: Json<ThresholdChanges>",
    k.conflicts AS "conflicts?: Json<Conflicts>",
    k.conflict_count AS "conflict_count?",
    k.shortage_close AS "shortage_close?",
    k.shortage_threshold AS "shortage_threshold?",
    (
        SELECT string_agg(
            int8send((page::bigint << 48) | (length(totals)::bigint << 24) | length(results)) || totals || results, ''
        )
        FROM (
            SELECT page, totals, results FROM ledger.pages
            WHERE ledger = $1 AND item = wanted.item AND location = wanted.location
            ORDER BY page DESC
            LIMIT wanted.pages
        ) last_pages
    ) AS pages,
    (
        k.opening IS NULL AND (
            SELECT true FROM ledger.settings
            WHERE ledger = $1 AND item = wanted.item AND location = wanted.location
            LIMIT 1
        ) IS NOT NULL
    ) AS "has_settings!",
    greatest(
        (
            SELECT day FROM ledger.records
            WHERE ledger = $1 AND item = wanted.item AND location = wanted.location
            ORDER BY day DESC
            LIMIT 1
        ),
        (
            SELECT day FROM ledger.records
            WHERE ledger = $1 AND item = wanted.item AND to_location = wanted.location
            ORDER BY day DESC
            LIMIT 1
        )
    ) AS last_named
FROM unnest($2::text[], $3::text[], $4::bigint[]) WITH ORDINALITY AS wanted (item, location, pages, place)
LEFT JOIN LATERAL (
    SELECT opening, threshold, threshold_changes, conflicts, conflict_count, shortage_close, shortage_threshold
    FROM ledger.keys
    WHERE ledger = $1 AND item = wanted.item AND location = wanted.location
    OFFSET 0 -- keeps this a probe for each key
) k ON true
