-- The census, commit by commit: what each added to the ledger's counts, less what is there or accepted as lost.
SELECT commit AS "commit!", sum(records)::bigint AS "records!", sum(settings)::bigint AS "settings!"
FROM (
    SELECT
        commit,
        records - coalesce(lag(records) OVER (ORDER BY commit), 0) AS records,
        settings - coalesce(lag(settings) OVER (ORDER BY commit), 0) AS settings
    FROM ledger.commits WHERE ledger = $1
    UNION ALL
    SELECT commit, -count(*), 0 FROM ledger.records WHERE ledger = $1 GROUP BY commit
    UNION ALL
    SELECT commit, 0, -count(*) FROM ledger.settings WHERE ledger = $1 GROUP BY commit
    UNION ALL
    SELECT commit, 0, -count(*) FROM ledger.item_settings WHERE ledger = $1 GROUP BY commit
    UNION ALL
    SELECT commit, -records, -settings FROM ledger.losses WHERE ledger = $1
) counted
GROUP BY commit
HAVING sum(records) <> 0 OR sum(settings) <> 0
ORDER BY commit
