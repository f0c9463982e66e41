-- Each commit after $4 and up to $5 that can have changed one of the keys ($2, $3), with the outbox rows that may hold
-- their events. Their items lie from $6 to $7. The empty location stands for the whole item.
WITH wanted (item, location) AS (SELECT unnest($2::text[]), unnest($3::text[]))
SELECT
    touched.commit AS "commit!",
    c.committed_at AS "committed_at?",
    c.sequence - c.after - coalesce(o.events, 0) AS "missing_events?",
    o.is_lost IS TRUE AS "is_lost!",
    o.rows
FROM (
    SELECT r.commit
    FROM wanted
    CROSS JOIN LATERAL (
        (SELECT id FROM ledger.records WHERE ledger = $1 AND item = wanted.item AND location = wanted.location ORDER BY day)
        UNION
        (SELECT id FROM ledger.records WHERE ledger = $1 AND item = wanted.item AND to_location = wanted.location ORDER BY day)
    ) named
    CROSS JOIN LATERAL (SELECT commit FROM ledger.records WHERE ledger = $1 AND id = named.id OFFSET 0) r
    UNION
    SELECT s.commit
    FROM wanted
    CROSS JOIN LATERAL (
        SELECT commit FROM ledger.settings WHERE ledger = $1 AND item = wanted.item AND location = wanted.location OFFSET 0
    ) s
    UNION
    SELECT commit FROM ledger.item_settings WHERE ledger = $1 AND item BETWEEN $6 AND $7 AND '' = ANY ($3)
    UNION
    SELECT commit FROM ledger.reruns WHERE ledger = $1 AND item BETWEEN $6 AND $7 AND location = ANY ($3) AND events > 0
    UNION
    -- Lost input may have named any key.
    SELECT commit FROM ledger.losses WHERE ledger = $1 AND (records > 0 OR settings > 0)
    UNION
    -- If a lost record may have changed these items, so may a later revision of it that names another key or none.
    SELECT later.commit
    FROM ledger.losses loss
    CROSS JOIN LATERAL (
        SELECT after, sequence FROM ledger.commits WHERE ledger = $1 AND commit = loss.commit LIMIT 1
    ) c
    CROSS JOIN LATERAL (
        SELECT FROM ledger.outbox
        WHERE ledger = $1 AND through > c.after AND through <= c.sequence
          AND (first_item <= $7 AND last_item >= $6 OR first_item = '')
        LIMIT 1
    ) changed
    CROSS JOIN LATERAL (
        SELECT commit FROM ledger.outbox
        WHERE ledger = $1 AND through > c.sequence
          AND through <= (SELECT sequence FROM ledger.commits WHERE ledger = $1 AND commit = loss.accepted_after)
          AND first_item <= $7 AND last_item >= $6
        OFFSET 0
    ) later
    WHERE loss.ledger = $1 AND loss.records > 0
) touched
LEFT JOIN LATERAL (
    SELECT committed_at, after, sequence FROM ledger.commits WHERE ledger = $1 AND commit = touched.commit LIMIT 1
) c ON true
CROSS JOIN LATERAL (
    SELECT
        sum(through - after)::bigint AS events,
        bool_or(first_item = '') AS is_lost,
        array_agg(events ORDER BY through) FILTER (WHERE first_item <= $7 AND last_item >= $6) AS rows
    FROM ledger.outbox
    WHERE ledger = $1 AND through > c.after AND through <= c.sequence
) o
WHERE touched.commit > $4 AND touched.commit <= $5
ORDER BY touched.commit
