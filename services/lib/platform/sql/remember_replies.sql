INSERT INTO ledger.replies (ledger, sender, key, fingerprint, status, body)
SELECT head.id, new.sender, new.key, new.fingerprint, new.status, new.body
FROM ledger.ledgers head, unnest($2::text[], $3::text[], $4::bytea[], $5::smallint[], $6::bytea[])
    AS new (sender, key, fingerprint, status, body)
WHERE head.id = $1
ON CONFLICT (ledger, sender, key) DO NOTHING
