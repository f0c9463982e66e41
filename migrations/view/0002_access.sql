-- Who may read the view. It has its own tokens, because it may not be able to reach the ledger's database.

-- Only a hash is kept. A revoked row stays, so that revoking the last token does not open the service.
CREATE TABLE view.tokens (
    hash       bytea PRIMARY KEY,
    name       text COLLATE "C" NOT NULL,
    role       text NOT NULL CHECK (role IN ('read', 'write', 'admin')),
    ledger     text COLLATE "C",
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

CREATE UNIQUE INDEX tokens_by_name ON view.tokens (name) WHERE revoked_at IS NULL;
