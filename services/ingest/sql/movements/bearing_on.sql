-- The records of the commits $5 that could move the close of the key ($2, $3) on the day $4.
-- Each id's records are read once and compared through windows. A subquery for each record would be quadratic.
WITH ids AS (
    SELECT id FROM ledger.records WHERE ledger = $1 AND item = $2 AND location = $3 AND day <= $4
    UNION
    SELECT id FROM ledger.records WHERE ledger = $1 AND item = $2 AND to_location = $3 AND day <= $4
),
revisions AS (
    SELECT ids.id, r.revision, r.variant, r.commit, r.day,
           bool_or(r.item = $2 AND $3 IN (r.location, r.to_location) AND r.day <= $4)
               OVER (PARTITION BY ids.id, r.revision) AS names_key
    FROM ids,
    LATERAL (
        SELECT revision, variant, commit, item, location, to_location, day
        FROM ledger.records
        WHERE ledger = $1 AND id = ids.id
        OFFSET 0
    ) r
),
judged AS (
    SELECT id, revision, variant, commit, day, names_key,
           revision = max(revision) OVER through_its_commit AS was_highest,
           max(revision) FILTER (WHERE names_key) OVER before_its_commit
               = max(revision) OVER before_its_commit AS replaced_one_names_key
    FROM revisions
    WINDOW through_its_commit AS (PARTITION BY id ORDER BY commit),
           before_its_commit AS (PARTITION BY id ORDER BY commit GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
bearing AS (
    SELECT id, revision, variant
    FROM judged
    WHERE commit = ANY ($5) AND was_highest AND (names_key OR replaced_one_names_key)
    ORDER BY commit DESC, day DESC, id, variant
    LIMIT $6
)
SELECT r.id AS "id: Name", r.revision AS "revision: Revision", r.variant, r.type AS "kind: MovementType",
       r.item AS "item: Name", r.location AS "location: Name", r.to_location AS "to_location: Name",
       r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost, r.source, r.reference, r.note,
       r.commit, c.committed_at, r.sender, r.override AS override_reason, r.changeset AS "changeset: Name"
FROM bearing,
LATERAL (
    SELECT id, revision, variant, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost,
           source, reference, note, commit, sender, override, changeset
    FROM ledger.records
    WHERE ledger = $1 AND id = bearing.id AND revision = bearing.revision AND variant = bearing.variant
    OFFSET 0
) r,
LATERAL (SELECT committed_at FROM ledger.commits WHERE ledger = $1 AND commit = r.commit OFFSET 0) c
ORDER BY r.commit DESC, r.day DESC, r.id, r.variant
