-- The contents of some revisions. Where a commit ended the conflict, those that were stored before it.
SELECT r.id AS "id: Name", r.revision AS "revision: Revision", r.variant, r.type AS "kind: MovementType",
       r.item AS "item: Name", r.location AS "location: Name", r.to_location AS "to_location: Name",
       r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost, r.source, r.reference, r.note,
       r.commit, c.committed_at, r.sender, r.override AS override_reason, r.changeset AS "changeset: Name"
FROM unnest($2::text[], $3::bigint[], $4::bigint[]) AS conflict (id, revision, ended_in),
LATERAL (
    SELECT id, revision, variant, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost,
           source, reference, note, commit, sender, override, changeset
    FROM ledger.records
    WHERE ledger = $1 AND id = conflict.id AND revision = conflict.revision
      AND (conflict.ended_in IS NULL OR commit < conflict.ended_in)
    OFFSET 0
) r,
LATERAL (SELECT committed_at FROM ledger.commits WHERE ledger = $1 AND commit = r.commit OFFSET 0) c
ORDER BY r.id, r.revision, r.variant
