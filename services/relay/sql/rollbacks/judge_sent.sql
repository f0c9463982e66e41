-- For each of the commits $2, which were sent with the ids $3, in their order: whether the ledger $1 disowns it.
SELECT coalesce(
    (SELECT commit FROM ledger.ledgers WHERE id = $1) < sent.commit
        OR (SELECT commit_id FROM ledger.commits WHERE ledger = $1 AND commit = sent.commit) <> sent.commit_id,
    false
) AS "is_disowned!"
FROM unnest($2::bigint[], $3::uuid[]) WITH ORDINALITY AS sent (commit, commit_id, number)
ORDER BY sent.number
