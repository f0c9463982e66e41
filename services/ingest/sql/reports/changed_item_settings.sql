-- The items that match $4, after $5, that were given settings after the commit $2 and up to the commit $3, with their
-- settings at both times.
SELECT
    changed.item AS "item!: Name",
    now.method AS "method!: Method", now.unit_cost AS "unit_cost!",
    now.revaluations AS "revaluations!: Json<Revaluations>",
    now.commit AS "commit!", now.sender, now.changeset AS "changeset: Name",
    (SELECT committed_at FROM ledger.commits WHERE ledger = $1 AND commit = now.commit) AS "committed_at!",
    changed.override_reason,
    old.method AS "old_method?: Method", old.unit_cost AS "old_unit_cost?",
    old.revaluations AS "old_revaluations?: Json<Revaluations>"
FROM (
    SELECT
        item,
        (array_agg(override ORDER BY commit DESC, request DESC) FILTER (WHERE override IS NOT NULL))[1] AS override_reason
    FROM ledger.item_settings
    WHERE ledger = $1 AND commit > $2 AND commit <= $3 AND ($4::text IS NULL OR item = $4) AND item > $5
    GROUP BY item
    ORDER BY item
    LIMIT $6
) changed
CROSS JOIN LATERAL (
    SELECT method, unit_cost, revaluations, commit, sender, changeset FROM ledger.item_settings
    WHERE ledger = $1 AND item = changed.item AND commit <= $3
    ORDER BY commit DESC, request DESC
    LIMIT 1
) now
LEFT JOIN LATERAL (
    SELECT method, unit_cost, revaluations FROM ledger.item_settings
    WHERE ledger = $1 AND item = changed.item AND commit <= $2
    ORDER BY commit DESC, request DESC
    LIMIT 1
) old ON true
ORDER BY changed.item
