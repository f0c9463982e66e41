-- Deleting a ledger takes its name away at once. Its rows are then purged a few at a time, and its head goes last.
ALTER TABLE ledger.ledgers ALTER name DROP NOT NULL;

-- The last deletion under each name, which the relay passes on to the view.
CREATE TABLE ledger.deletions (
    name         text COLLATE "C" PRIMARY KEY,
    ledger_id    integer NOT NULL, -- the reply to the deletion's Idempotency-Key stays under it
    deleted_at   timestamptz NOT NULL,
    sender       text,
    next_epoch   bigint NOT NULL, -- above every epoch of the deleted ledger, and the least of a later one of its name
    is_delivered boolean NOT NULL DEFAULT false
);

CREATE INDEX deletions_undelivered ON ledger.deletions (name) WHERE NOT is_delivered;
