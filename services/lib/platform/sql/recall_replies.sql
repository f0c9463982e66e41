-- The stored reply to each claim on the ledger $1. As a join, or with the expiry inside, this could be planned as a
-- walk through all.
SELECT
    claim.place AS "place!",
    reply.fingerprint AS "fingerprint!",
    reply.status AS "status!",
    reply.body AS "body!",
    reply.expires_at <= now() AS "has_expired!"
FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS claim (sender, key, place)
CROSS JOIN LATERAL (
    SELECT fingerprint, status, body, expires_at
    FROM ledger.replies
    WHERE ledger = $1 AND sender = claim.sender AND key = claim.key
    OFFSET 0
) reply
