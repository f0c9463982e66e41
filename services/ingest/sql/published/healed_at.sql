-- The commit of the first rerun that restated the key $2, $3 once the losses of the commits $4 were accepted.
SELECT min(commit)
FROM ledger.reruns
WHERE ledger = $1 AND item = $2 AND location = $3 AND healed
  AND commit > (SELECT max(accepted_after) FROM ledger.losses WHERE ledger = $1 AND commit = ANY ($4) AND events > 0)
