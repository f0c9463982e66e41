-- For each wanted item: its last settings, whether it has opening stock, and the first day that a record of it names.
SELECT
    wanted.item AS "item!: Name",
    s.method AS "method?: Method", s.unit_cost AS "unit_cost?", s.revaluations AS "revaluations?: Json<Revaluations>",
    k.has_opening IS TRUE AS "has_opening!", k.first_named
FROM unnest($2::text[]) AS wanted (item)
LEFT JOIN LATERAL (
    SELECT method, unit_cost, revaluations FROM ledger.item_settings
    WHERE ledger = $1 AND item = wanted.item
    ORDER BY commit DESC, request DESC
    LIMIT 1
) s ON true
CROSS JOIN LATERAL (
    SELECT
        bool_or(opening <> 0) AS has_opening,
        min((
            SELECT day FROM ledger.records
            WHERE ledger = $1 AND item = keys.item AND location = keys.location
            ORDER BY day
            LIMIT 1
        )) AS first_named
    FROM ledger.keys
    WHERE ledger = $1 AND item = wanted.item
) k
