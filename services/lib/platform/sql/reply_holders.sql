-- The ids under which the name $1 may have replies: its ledger's, and then that of the last one deleted.
SELECT id AS "id!"
FROM (
    SELECT id, false AS is_deleted FROM ledger.names WHERE name = $1
    UNION ALL
    SELECT ledger_id, true FROM ledger.deletions WHERE name = $1 AND deleted_at > now() - interval '25 hours'
) holders
ORDER BY is_deleted
