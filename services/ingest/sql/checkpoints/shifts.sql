SELECT after, commit, shifts
FROM ledger.checkpoints
WHERE ledger = $1 AND item = $2 AND location = $3
  AND losses = (SELECT count(*) FROM ledger.losses WHERE ledger = $1)
ORDER BY commit
