-- Who may call ingest and the relay, and what they were answered.

-- Only a hash is kept. A revoked row stays, so that revoking the last token does not open the service.
CREATE TABLE ledger.tokens (
    hash       bytea PRIMARY KEY,
    name       text COLLATE "C" NOT NULL,
    role       text NOT NULL CHECK (role IN ('read', 'write', 'admin')),
    ledger     text COLLATE "C",
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

CREATE UNIQUE INDEX tokens_by_name ON ledger.tokens (name) WHERE revoked_at IS NULL;

-- The first reply to each Idempotency-Key, written in the write's own transaction and kept for 24 hours.
CREATE TABLE ledger.replies (
    ledger      text COLLATE "C" NOT NULL,
    sender      text COLLATE "C" NOT NULL, -- empty on an open service
    key         text COLLATE "C" NOT NULL,
    fingerprint bytea NOT NULL,
    status      smallint NOT NULL,
    body        bytea NOT NULL,
    expires_at  timestamptz NOT NULL,
    PRIMARY KEY (ledger, sender, key)
);

CREATE INDEX replies_by_expiry ON ledger.replies (expires_at);
