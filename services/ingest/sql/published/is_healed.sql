-- Whether, by the commit $5, a rerun has restated the key $2, $3 since the losses of the commits $4 were accepted.
SELECT EXISTS (
    SELECT FROM ledger.reruns
    WHERE ledger = $1 AND item = $2 AND location = $3 AND healed
      AND commit <= $5
      AND commit > (SELECT max(accepted_after) FROM ledger.losses WHERE ledger = $1 AND commit = ANY ($4) AND events > 0)
) AS "is_healed!"
