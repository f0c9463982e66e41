INSERT INTO ledger.replies (ledger, sender, key, fingerprint, status, body, expires_at)
SELECT new.ledger, new.sender, new.key, new.fingerprint, new.status, new.body, now() + interval '24 hours'
FROM unnest($1::text[], $2::text[], $3::text[], $4::bytea[], $5::smallint[], $6::bytea[])
    AS new (ledger, sender, key, fingerprint, status, body)
ON CONFLICT (ledger, sender, key) DO NOTHING
