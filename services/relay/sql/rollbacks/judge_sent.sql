-- For each batch that was sent for the ledger $1, in their order: its subscription's epoch now, which is null if that
-- is gone, and whether the ledger disowns the batch's commit.
SELECT
    (SELECT epoch FROM ledger.subscriptions WHERE ledger = $1 AND name = sent.subscription) AS epoch,
    coalesce(
        (SELECT commit FROM ledger.ledgers WHERE id = $1) < sent.commit
            OR (SELECT commit_id FROM ledger.commits WHERE ledger = $1 AND commit = sent.commit) <> sent.commit_id,
        false
    ) AS "is_disowned!"
FROM unnest($2::text[], $3::bigint[], $4::uuid[]) WITH ORDINALITY AS sent (subscription, commit, commit_id, number)
ORDER BY sent.number
