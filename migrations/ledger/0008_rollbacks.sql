-- A rollback is the database going back in time, as in a failover to an asynchronous standby. It takes the cursors
-- back with it, so nothing here says who was sent the commits that are lost. The relays find that out.

ALTER TABLE ledger.subscriptions
    -- Why the receiver may hold events that the ledger has lost. A new epoch clears it.
    ADD needs_resync text,
    -- A rollback has been noticed, and this receiver is still to be judged: `view` by its position, and any other by
    -- the roll call.
    ADD in_doubt boolean NOT NULL DEFAULT false;

-- One row: the server as the relays last saw it. A promoted standby inherits it, and so shows what it has replaced.
CREATE TABLE ledger.server (
    is_only_row      boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
    timeline         bigint,                         -- PostgreSQL's, which rises with each promotion; null until seen
    is_synchronous   boolean NOT NULL DEFAULT false, -- its commits wait for a standby
    relays_started   bigint NOT NULL DEFAULT 0,      -- shows a start that a rollback has lost
    -- After an asynchronous server is replaced, each of its relays is awaited until it has checked what it has sent.
    roll_call_since  timestamptz,
    roll_call_awaits uuid[] NOT NULL DEFAULT '{}'
);

INSERT INTO ledger.server DEFAULT VALUES;
