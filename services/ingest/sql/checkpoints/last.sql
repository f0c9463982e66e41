-- The last checkpoint of the key ($2, $3) up to the commit $4.
SELECT commit, facts
FROM ledger.checkpoints
WHERE ledger = $1 AND item = $2 AND location = $3
  AND losses = (SELECT count(*) FROM ledger.losses WHERE ledger = $1)
  AND commit <= $4
ORDER BY commit DESC
LIMIT 1
