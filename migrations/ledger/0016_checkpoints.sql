-- What the outbox had said of a much corrected key by some commit, so that a read of its past can start there.
-- The rows are derived in the background. Deleting any of them costs only time.
CREATE TABLE ledger.checkpoints (
    ledger   integer NOT NULL REFERENCES ledger.ledgers,
    after    bigint NOT NULL,  -- the commit of the key's previous checkpoint, or 0
    commit   bigint NOT NULL,
    losses   bigint NOT NULL,  -- how many the ledger had accepted. Another one voids the row
    item     text COLLATE "C" NOT NULL,
    location text COLLATE "C" NOT NULL,
    shifts   bytea NOT NULL,   -- how each commit above `after` moved the key's closes
    facts    bytea[] NOT NULL, -- outbox rows that state the key's facts from nothing
    PRIMARY KEY (ledger, item, location, losses, commit)
);
