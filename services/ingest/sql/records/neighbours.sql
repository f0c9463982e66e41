-- The records of other ids with the key, day and quantity of the highest revision of $2: with $3 those whose ids have
-- been cancelled since, and otherwise those that apply.
SELECT
    r.id AS "id!: Name", r.revision AS "revision!: Revision", r.type AS "kind!: MovementType",
    r.item AS "item: Name", r.location AS "location: Name", r.to_location AS "to_location: Name",
    r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost
FROM (
    SELECT item, location, day, quantity FROM ledger.records
    WHERE ledger = $1 AND id = $2
    ORDER BY revision DESC
    LIMIT 1
) given
CROSS JOIN LATERAL (
    SELECT id, revision, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost
    FROM ledger.records
    WHERE ledger = $1 AND item = given.item AND location = given.location AND day = given.day
    OFFSET 0 -- keeps this a probe by key and day
) r
CROSS JOIN LATERAL (
    SELECT revision, variant, type FROM ledger.records
    WHERE ledger = $1 AND id = r.id
    ORDER BY revision DESC, variant DESC
    LIMIT 1
) top
WHERE r.id <> $2
  AND r.quantity = given.quantity
  AND top.variant = 0
  AND CASE WHEN $3 THEN top.type = 'cancel' ELSE top.revision = r.revision END
