-- Every record of each plain id that the changeset $2 touched in the commits $3 to $4, in the order in which they came.
-- An item's movements stand together, the latest first.
WITH touched AS (
    SELECT id, min(item) AS item, max(day) AS day
    FROM ledger.records
    WHERE ledger = $1 AND commit BETWEEN $3 AND $4 AND changeset = $2 AND strpos(id, E'\t') = 0
      AND commit > 0 -- lets it use records_by_commit
    GROUP BY id
)
SELECT touched.item AS "of_item: Name",
       r.id AS "id!: Name", r.revision AS "revision!: Revision", r.type AS "kind!: MovementType",
       r.item AS "item: Name", r.location AS "location: Name", r.to_location AS "to_location: Name",
       r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost, r.source, r.reference, r.note,
       r.changeset AS "changeset: Name"
FROM touched
CROSS JOIN LATERAL (
    SELECT id, revision, variant, commit, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost,
           source, reference, note, changeset
    FROM ledger.records
    WHERE ledger = $1 AND id = touched.id
    OFFSET 0 -- keeps this a probe for each id
) r
ORDER BY touched.item, touched.day DESC, r.id, r.commit, r.revision, r.variant
