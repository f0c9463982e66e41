-- For each wanted id, its highest revision and every one from the wanted revision up.
SELECT
    r.id AS "id!: Name", r.revision AS "revision!: Revision", r.type AS "kind!: MovementType",
    r.item AS "item: Name", r.location AS "location: Name", r.to_location AS "to_location: Name",
    r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost
FROM unnest($2::text[], $3::bigint[]) AS wanted (id, revision)
CROSS JOIN LATERAL (
    SELECT revision FROM ledger.records
    WHERE ledger = $1 AND id = wanted.id
    ORDER BY revision DESC
    LIMIT 1
) top
CROSS JOIN LATERAL (
    SELECT id, revision, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost
    FROM ledger.records
    WHERE ledger = $1 AND id = wanted.id AND revision >= least(wanted.revision, top.revision)
    OFFSET 0 -- keeps this a probe for each id
) r
