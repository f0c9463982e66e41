-- A page of items with their worth at the close of day $4. $3 is the kind of an item's state.
-- A null filter lets everything through.
SELECT
    i.item AS "item!",
    NULL::text AS "location?: Name",
    worth.quantity AS "quantity!",
    worth.value::text AS "value!",
    worth.unit_cost::text AS "unit_cost?",
    i.valuation ->> 'currency' AS "currency!",
    i.valuation ->> 'status' AS "status!: Status"
FROM view.facts i
LEFT JOIN LATERAL (
    SELECT v.valuation FROM view.facts v
    WHERE v.ledger = $1 AND v.pass = $2 AND v.kind = 5 AND v.item = i.item AND v.location = '*' -- a day's value
        AND v.day <= $4 AND NOT v.withdrawn
    ORDER BY v.day DESC
    LIMIT 1
) latest ON true
CROSS JOIN LATERAL view.worth_of(i.valuation, latest.valuation) worth
WHERE i.ledger = $1 AND i.pass = $2 AND i.kind = $3
    AND ($5::text IS NULL OR i.item = $5)
    AND ($6::text IS NULL OR i.item > $6)
ORDER BY i.item
LIMIT $7
