-- The last content of the highest revision of each of the ids $2.
SELECT
    id AS "id!: Name",
    revision AS "revision!: Revision",
    variant AS "variant!",
    type AS "kind!: MovementType",
    item AS "item: Name",
    location AS "location: Name",
    to_location AS "to_location: Name",
    occurred_at AS "occurred_at: Instant",
    day AS "day: Day",
    quantity AS "quantity: Quantity",
    unit_cost AS "unit_cost: Quantity",
    cost AS "cost: Quantity",
    source,
    reference,
    CASE WHEN type = 'cancel' THEN note END AS note
FROM unnest($2::text[]) AS wanted (wanted_id)
CROSS JOIN LATERAL (
    SELECT id, revision, variant, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost,
           source, reference, note
    FROM ledger.records
    WHERE ledger = $1 AND id = wanted_id
    ORDER BY revision DESC, variant DESC
    LIMIT 1
) top
