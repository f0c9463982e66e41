-- For each wanted key, the movements that applied after the commit $7, from its first day up to the day $6, in the order
-- in which they take effect. Where all of a key's records are known to apply, none is looked up again.
SELECT
    wanted.place AS "place!",
    r.id AS "id!: Name", r.revision AS "revision!: Revision", r.type AS "kind!: MovementType",
    r.other_location AS "other_location: Name", r.is_arriving AS "is_arriving!",
    r.occurred_at, r.day AS "day!", r.quantity AS "quantity!", r.unit_cost, r.cost, r.source, r.reference, r.note
FROM unnest($2::text[], $3::text[], $4::date[], $5::boolean[])
    WITH ORDINALITY AS wanted (item, location, first, all_apply, place)
CROSS JOIN LATERAL (
    -- The order picks the index. To a planner that last saw the table empty, any would do.
    (
        SELECT id, revision, variant, commit, type, to_location AS other_location, false AS is_arriving,
               occurred_at, day, quantity, unit_cost, cost, source, reference, note
        FROM ledger.records
        WHERE ledger = $1 AND item = wanted.item AND location = wanted.location AND day BETWEEN wanted.first AND $6
        ORDER BY day
    ) UNION ALL (
        SELECT id, revision, variant, commit, type, location, true,
               occurred_at, day, quantity, unit_cost, cost, source, reference, note
        FROM ledger.records
        WHERE ledger = $1 AND item = wanted.item AND to_location = wanted.location AND day BETWEEN wanted.first AND $6
        ORDER BY day
    )
) r
WHERE r.variant = 0 AND r.commit <= $7
  AND (wanted.all_apply OR NOT EXISTS (
      SELECT FROM ledger.records later
      WHERE later.ledger = $1 AND later.id = r.id AND (later.revision, later.variant) > (r.revision, 0)
        AND later.commit <= $7 -- the sum keeps the index by commit out of it
      OFFSET 0 -- keeps this a probe by id
  ))
ORDER BY
    wanted.place,
    r.day,
    coalesce(r.occurred_at, CASE r.type WHEN 'count' THEN 'infinity' ELSE '-infinity' END::timestamptz),
    r.type = 'count',
    r.id
