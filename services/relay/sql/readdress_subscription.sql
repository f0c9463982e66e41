-- Changes the address, and the secret if $4 is given, which ends a rotation. It changes no row if both are the same.
UPDATE ledger.subscriptions
SET url = $3,
    secret = coalesce($4, secret),
    old_secret = CASE WHEN coalesce($4, secret) = secret THEN old_secret END
WHERE ledger = $1 AND name = $2
    AND (url <> $3 OR secret <> coalesce($4, secret))
