-- A ledger's own rules for new writes, and the named groups of writes that can be reverted.

ALTER TABLE ledger.ledgers ADD policy jsonb NOT NULL DEFAULT '{}';

ALTER TABLE ledger.records ADD changeset text COLLATE "C";
ALTER TABLE ledger.settings ADD changeset text COLLATE "C";

-- Finds what came after a commit, and a changeset's records. It only ever grows at its end, which costs a write little.
-- Every row meets its condition. Only a statement that repeats the condition can use it, so that a plan made while the
-- table was empty never takes it for a lookup by id.
CREATE INDEX records_by_commit ON ledger.records (ledger, commit) WHERE commit > 0;

-- What has been stored under each name. The rows themselves say which changeset they belong to.
CREATE TABLE ledger.changesets (
    ledger       integer NOT NULL,
    first_commit bigint NOT NULL,
    last_commit  bigint NOT NULL,
    records      bigint NOT NULL,  -- without the lines of documents
    documents    bigint NOT NULL,
    settings     bigint NOT NULL,
    name         text COLLATE "C" NOT NULL,
    sender       text,             -- of its first write
    reverts      text COLLATE "C", -- the changeset that this one puts back
    reason       text,
    PRIMARY KEY (ledger, name)
) WITH (fillfactor = 70);

CREATE INDEX changesets_reverting ON ledger.changesets (ledger, reverts) WHERE reverts IS NOT NULL;
