-- What an admin has decided against the ledger's own checks, and what a rerun did about it.

-- Append-only: what a commit stored and the ledger no longer has. Until its row is here, nothing is published from it.
CREATE TABLE ledger.losses (
    ledger         integer NOT NULL REFERENCES ledger.ledgers,
    commit         bigint NOT NULL,
    id             bigint GENERATED ALWAYS AS IDENTITY,
    records        bigint NOT NULL,     -- negative where the ledger had more than it stored
    settings       bigint NOT NULL,
    events         bigint NOT NULL,
    detail         text NOT NULL,
    unreadable     bytea[] NOT NULL,    -- the outbox rows that were replaced, as they were
    accepted_after bigint NOT NULL,     -- the ledger's last commit at the time
    reason         text NOT NULL,
    sender         text,
    accepted_at    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (ledger, commit, id)
);

-- The reason given for locking days on which a blocked key holds back a change.
ALTER TABLE ledger.period_locks ADD override text;

ALTER TABLE ledger.reruns
    ADD locked_day_changed date,                   -- the first locked day on which it changed a fact
    ADD healed boolean NOT NULL DEFAULT false;     -- it restated what lost events had said of its key

CREATE INDEX reruns_healed ON ledger.reruns (ledger, item, location) WHERE healed;
