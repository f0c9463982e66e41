-- The price of each applying receipt of the item $2 that has one.
SELECT r.id AS "id!: Name", r.unit_cost, r.cost
FROM (
    SELECT id, revision, variant, unit_cost, cost FROM ledger.records
    WHERE ledger = $1 AND item = $2
    ORDER BY location, day -- picks the index
    OFFSET 0
) r
WHERE coalesce(r.unit_cost, r.cost) IS NOT NULL
  AND r.variant = 0
  AND NOT EXISTS (
      SELECT FROM ledger.records later
      WHERE later.ledger = $1 AND later.id = r.id AND (later.revision, later.variant) > (r.revision, 0)
      OFFSET 0 -- keeps this a probe by id
  )
