-- The relay's side: a subscription is a cursor over the outbox, with a lease.

CREATE TYPE ledger.subscription_format AS ENUM ('batch', 'single');
CREATE TYPE ledger.subscription_state AS ENUM ('active', 'paused', 'disabled', 'parked');

-- One series for all, so that a subscription deleted and made again never meets an old number.
CREATE SEQUENCE ledger.fences;

CREATE TABLE ledger.subscriptions (
    ledger           integer NOT NULL REFERENCES ledger.ledgers,
    name             text COLLATE "C" NOT NULL,
    url              text,                        -- null for `view`, whose address and secret are the relay's flags
    secret           text,
    old_secret       text,                        -- also signs, until old_secret_until
    old_secret_until timestamptz,
    format           ledger.subscription_format NOT NULL,
    max_events       integer NOT NULL CHECK (max_events > 0),
    filter           jsonb NOT NULL,
    created_at       timestamptz NOT NULL DEFAULT now(),

    state            ledger.subscription_state NOT NULL DEFAULT 'active',
    epoch            bigint NOT NULL,
    sequence         bigint NOT NULL,             -- delivered up to here
    resync_reason    text,

    -- The batch that is being delivered: enough to write the same bytes again.
    batch_key        uuid,
    batch_through    bigint,
    batch_head       bigint,
    batch_cut_at     timestamptz,

    attempts         bigint NOT NULL DEFAULT 0,
    failures         integer NOT NULL DEFAULT 0,  -- in a row
    failing_since    timestamptz,
    next_attempt_at  timestamptz,
    last_error       text,
    delivered_at     timestamptz,

    relay            uuid,
    fence            bigint NOT NULL DEFAULT nextval('ledger.fences'),
    lease_until      timestamptz,
    PRIMARY KEY (ledger, name),
    CHECK (num_nulls(batch_key, batch_through, batch_head, batch_cut_at) IN (0, 4)),
    CHECK ((name = 'view') = (url IS NULL) AND (url IS NULL) = (secret IS NULL))
) WITH (fillfactor = 20);

-- A ring: each attempt overwrites the one 100 before it.
CREATE TABLE ledger.attempts (
    ledger       integer NOT NULL,
    subscription text COLLATE "C" NOT NULL,
    slot         smallint NOT NULL,
    number       bigint NOT NULL,
    attempt      jsonb NOT NULL,
    PRIMARY KEY (ledger, subscription, slot),
    FOREIGN KEY (ledger, subscription) REFERENCES ledger.subscriptions ON DELETE CASCADE
) WITH (fillfactor = 50);

-- The relays that are alive, so that each can take its share.
CREATE TABLE ledger.relays (
    id          uuid PRIMARY KEY,
    alive_until timestamptz NOT NULL
);
