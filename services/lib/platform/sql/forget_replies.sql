-- Some expired replies. A row that a write is replacing is passed over.
DELETE FROM ledger.replies
WHERE expires_at < now() AND ctid = ANY (ARRAY(
    SELECT ctid FROM ledger.replies WHERE expires_at < now() LIMIT 5000 FOR UPDATE SKIP LOCKED
))
