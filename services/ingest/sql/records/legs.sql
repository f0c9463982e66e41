-- For each wanted key and span of days, the movements that apply: each is the only content of its id's highest revision.
SELECT
    wanted.place AS "place!",
    r.id AS "id!: Name", r.type AS "kind!: MovementType",
    r.occurred_at, r.day AS "day!", r.quantity AS "quantity!", r.arriving AS "arriving!"
FROM unnest($2::text[], $3::text[], $4::date[], $5::date[]) WITH ORDINALITY AS wanted (item, location, first, last, place)
CROSS JOIN LATERAL (
    -- The order picks the index. To a planner that last saw the table empty, any would do.
    (
        SELECT id, revision, variant, type, occurred_at, day, quantity, false AS arriving
        FROM ledger.records
        WHERE ledger = $1 AND item = wanted.item AND location = wanted.location
          AND day BETWEEN wanted.first AND wanted.last
        ORDER BY day
    ) UNION ALL (
        SELECT id, revision, variant, type, occurred_at, day, quantity, true AS arriving
        FROM ledger.records
        WHERE ledger = $1 AND item = wanted.item AND to_location = wanted.location
          AND day BETWEEN wanted.first AND wanted.last
        ORDER BY day
    )
) r
WHERE r.variant = 0
  AND NOT EXISTS (
      SELECT FROM ledger.records later
      WHERE later.ledger = $1 AND later.id = r.id AND (later.revision, later.variant) > (r.revision, 0)
      OFFSET 0 -- keeps this a probe by id
  )
