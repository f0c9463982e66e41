-- All the settings of each item that the changeset $2 touched, in the order in which they came.
SELECT s.item AS "item!: Name", s.method AS "method!: Method", s.unit_cost AS "unit_cost!",
       s.revaluations AS "revaluations!: Json<Revaluations>", s.changeset AS "changeset: Name"
FROM (SELECT DISTINCT item FROM ledger.item_settings WHERE ledger = $1 AND changeset = $2) touched
CROSS JOIN LATERAL (
    SELECT item, commit, request, method, unit_cost, revaluations, changeset
    FROM ledger.item_settings
    WHERE ledger = $1 AND item = touched.item
    OFFSET 0 -- keeps this a probe for each item
) s
ORDER BY s.item, s.commit, s.request
