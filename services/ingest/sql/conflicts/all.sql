-- Every conflict, open or ended, after the id $4 and revision $5, that named a key which matches $2 and $3.
-- A revision was in conflict if some commit left it the highest, with several contents.
SELECT ids.id AS "id!: Name", contested.revision AS "revision!: Revision",
       ending.revision AS "ending_revision?: Revision", ending.commit AS "commit?",
       ending.committed_at AS "committed_at?", ending.sender AS "sender?", ending.override AS "override_reason?",
       ending.changeset AS "changeset?: Name"
FROM (
    SELECT DISTINCT id FROM ledger.records WHERE ledger = $1 AND variant = 1 AND id >= coalesce($4, '') ORDER BY id
) ids
CROSS JOIN LATERAL (
    -- Arrays compare element by element: this is the first commit with a higher revision, and its highest.
    SELECT revision, variant, commit,
           min(ARRAY[commit, -revision]) OVER higher_revisions AS successor
    FROM ledger.records
    WHERE ledger = $1 AND id = ids.id
    WINDOW higher_revisions AS (ORDER BY revision DESC GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
) contested
LEFT JOIN LATERAL (
    SELECT r.revision, r.commit, r.sender, r.override, r.changeset,
           (SELECT c.committed_at FROM ledger.commits c WHERE c.ledger = $1 AND c.commit = r.commit)
    FROM ledger.records r
    WHERE r.ledger = $1 AND r.id = ids.id AND r.revision = -contested.successor[2] AND r.variant = 0
    OFFSET 0
) ending ON true
WHERE contested.variant = 1
  AND (contested.successor IS NULL OR contested.commit < contested.successor[1])
  AND ($4::text IS NULL OR (ids.id, contested.revision) > ($4, $5))
  AND ($2::text IS NULL AND $3::text IS NULL OR EXISTS (
      SELECT FROM ledger.records content
      WHERE content.ledger = $1 AND content.id = ids.id AND content.revision = contested.revision
        AND (contested.successor IS NULL OR content.commit < contested.successor[1])
        AND content.item IS NOT DISTINCT FROM coalesce($2, content.item)
        AND ($3 IS NULL OR $3 IN (content.location, content.to_location))
      OFFSET 0
  ))
ORDER BY ids.id, contested.revision
LIMIT $6
