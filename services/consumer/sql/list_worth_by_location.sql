-- A page of keys with their share of their item's worth at the close of day $4. $3 is the kind of an item's state.
-- A null filter lets everything through.
SELECT
    i.item AS "item!",
    share.location AS "location?: Name",
    share.quantity AS "quantity!",
    share.value::text AS "value!",
    worth.unit_cost::text AS "unit_cost?",
    i.valuation ->> 'currency' AS "currency!",
    i.valuation ->> 'status' AS "status!: Status"
FROM view.facts i
CROSS JOIN LATERAL view.worth_of($1, $2, i.item, i.valuation, $4) worth
CROSS JOIN LATERAL view.shares_of($1, $2, i.item, worth.value, $4) share
WHERE i.ledger = $1 AND i.pass = $2 AND i.kind = $3
    AND ($5::text IS NULL OR i.item = $5)
    AND ($6::text IS NULL OR share.location = $6)
    AND ($7::text IS NULL OR (i.item >= $7 AND (i.item > $7 OR share.location COLLATE "C" > $8)))
ORDER BY i.item, share.location COLLATE "C"
LIMIT $9
