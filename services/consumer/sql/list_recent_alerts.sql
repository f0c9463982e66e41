-- The alerts last raised, restated or withdrawn.
SELECT item, location, day, withdrawn, close, earlier_close
FROM view.facts
WHERE ledger = $1 AND pass = $2 AND alert_version IS NOT NULL
ORDER BY alert_version DESC, day DESC
LIMIT $3
