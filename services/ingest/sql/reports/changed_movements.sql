-- The ids whose highest revision gained a record after the commit $2 and up to the commit $3, with the last record of
-- that revision at both times. A content of either revision must name one of the days $4 to $5 and match the key $6, $7.
-- They come in the order of their last record's commit, after the place $8, $9.
--
-- Each `commit + 0` keeps a probe by id away from the index by commit.
SELECT
    now.id AS "id!: Name",
    now.revision AS "revision!: Revision", now.variant > 0 AS "is_contested!", now.type AS "kind!: MovementType",
    now.item AS "item: Name", now.location AS "location: Name", now.to_location AS "to_location: Name",
    now.occurred_at, now.day, now.quantity, now.unit_cost, now.cost, now.source, now.reference, now.note,
    now.commit AS "commit!", now.sender, now.changeset AS "changeset: Name",
    (SELECT committed_at FROM ledger.commits WHERE ledger = $1 AND commit = now.commit) AS "committed_at!",
    (
        SELECT override FROM ledger.records
        WHERE ledger = $1 AND id = now.id AND commit + 0 > $2 AND commit + 0 <= $3 AND override IS NOT NULL
        ORDER BY revision DESC, variant DESC
        LIMIT 1
    ) AS override_reason,
    old.revision AS "old_revision?: Revision", old.variant > 0 AS "old_is_contested?", old.type AS "old_kind?: MovementType",
    old.item AS "old_item?: Name", old.location AS "old_location?: Name", old.to_location AS "old_to_location?: Name",
    old.occurred_at AS "old_occurred_at?", old.day AS "old_day?", old.quantity AS "old_quantity?",
    old.unit_cost AS "old_unit_cost?", old.cost AS "old_cost?",
    old.source AS "old_source?", old.reference AS "old_reference?", old.note AS "old_note?"
FROM (
    SELECT id, revision, variant, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost,
           source, reference, note, commit, sender, changeset
    FROM ledger.records
    WHERE ledger = $1 AND commit > $2 AND commit <= $3 AND commit >= $8 AND (commit, id) > ($8, $9)
      AND commit > 0 -- lets it use records_by_commit
    ORDER BY commit, id
    OFFSET 0 -- sorts first, so that no record beyond the limit is looked up
) now
LEFT JOIN LATERAL (
    SELECT revision, variant, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost,
           source, reference, note
    FROM ledger.records
    WHERE ledger = $1 AND id = now.id AND commit + 0 <= $2
    ORDER BY revision DESC, variant DESC
    LIMIT 1
) old ON true
WHERE NOT EXISTS (
        SELECT FROM ledger.records later
        WHERE later.ledger = $1 AND later.id = now.id AND (later.revision, later.variant) > (now.revision, now.variant)
          AND later.commit + 0 <= $3
        OFFSET 0
    )
  AND EXISTS (
        SELECT FROM (
            SELECT item, location, to_location, day FROM ledger.records
            WHERE ledger = $1 AND id = now.id
              AND (revision = now.revision AND commit + 0 <= $3 OR revision = old.revision AND commit + 0 <= $2)
            OFFSET 0
        ) content
        WHERE content.day BETWEEN $4 AND $5
          AND ($6::text IS NULL OR content.item = $6)
          AND ($7::text IS NULL OR $7 IN (content.location, content.to_location))
        OFFSET 0
    )
ORDER BY now.commit, now.id
LIMIT $10
