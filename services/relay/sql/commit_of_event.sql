-- The commit that holds event $2. Commits have no index by sequence, so the outbox says where to start looking.
SELECT commit, commit_id, committed_at, sequence, backfill
FROM (
    SELECT commit, commit_id, committed_at, after, sequence, backfill
    FROM ledger.commits
    WHERE ledger = $1
        AND sequence >= $2
        AND commit >= coalesce(
            (SELECT commit FROM ledger.outbox WHERE ledger = $1 AND through <= $2 ORDER BY through DESC LIMIT 1),
            0
        )
    ORDER BY commit
    LIMIT 1
) first_to_reach_it
WHERE after < $2
