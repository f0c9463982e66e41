-- Those replies of the ledger $1 to the senders $2 and keys $3 that have expired. A row that a write is replacing is
-- passed over.
DELETE FROM ledger.replies
WHERE ledger = $1 AND ctid = ANY (ARRAY(
    SELECT reply.ctid
    FROM unnest($2::text[], $3::text[]) AS old (sender, key)
    CROSS JOIN LATERAL (
        SELECT ctid FROM ledger.replies
        WHERE ledger = $1 AND sender = old.sender AND key = old.key AND expires_at < now()
        FOR UPDATE SKIP LOCKED
    ) reply
))
