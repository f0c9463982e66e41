-- The applying movements that share their key, day and quantity with another record, from the key and day $6 to $8.
-- That only spares sending the rest: `Movement::content` says which of them are the same.
SELECT r.id AS "id!: Name", r.type AS "kind!: MovementType", r.item AS "item!: Name", r.location AS "location!: Name",
       r.to_location AS "to_location: Name", r.occurred_at, r.day AS "day!", r.quantity AS "quantity!",
       r.unit_cost, r.cost
FROM (
    SELECT id, revision, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost,
           count(*) OVER (PARTITION BY item, location, day, quantity) AS alike
    FROM ledger.records
    WHERE ledger = $1
      AND item IS NOT NULL
      AND variant = 0
      AND ($2::text IS NULL OR item = $2)
      AND ($3::text IS NULL OR $3 IN (location, to_location))
      AND day BETWEEN $4 AND $5
      AND ($6::text IS NULL OR (item, location, day) >= ($6, $7, $8))
) r
WHERE r.alike > 1
  AND NOT EXISTS (
      SELECT FROM ledger.records later
      WHERE later.ledger = $1 AND later.id = r.id AND (later.revision, later.variant) > (r.revision, 0)
      OFFSET 0
  )
ORDER BY r.item, r.location, r.day, r.id
