-- Each location of the item $2, with the opening that the log has for it. One whose own row is lost is still known by
-- its pages or its settings.
SELECT
    known.location AS "location!: Name",
    (
        SELECT opening FROM ledger.settings
        WHERE ledger = $1 AND item = $2 AND location = known.location
        ORDER BY commit DESC, request DESC
        LIMIT 1
    ) AS opening,
    bool_or(known.is_blocked) AS "is_blocked!"
FROM (
    SELECT location, conflicts <> '[]' AS is_blocked FROM ledger.keys WHERE ledger = $1 AND item = $2
    UNION ALL
    SELECT location, false FROM ledger.pages WHERE ledger = $1 AND item = $2
    UNION ALL
    SELECT location, false FROM ledger.settings WHERE ledger = $1 AND item = $2
) known
GROUP BY known.location
