-- Append-only: each content of each revision of a document. A cancellation has no lines.
--
-- The lines themselves are rows of ledger.records at the same revision. A line's id is its document's id, a tab and its
-- label; no plain id has a tab. A line that the highest revision lacks has a cancel at that revision, so whatever reads
-- records need know nothing of documents.
CREATE TABLE ledger.documents (
    ledger        integer NOT NULL,
    variant       integer NOT NULL,   -- above 0 for a second content of the same revision
    revision      bigint NOT NULL,
    commit        bigint NOT NULL,
    occurred_at   timestamptz,        -- null for a plain date
    day           date,               -- null for a cancellation
    id            text COLLATE "C" NOT NULL,
    line_ids      text[] COLLATE "C" NOT NULL, -- in the order in which they were sent
    line_variants integer[] NOT NULL, -- which record of each line's id and this revision
    source        text COLLATE "C",
    reference     text COLLATE "C",
    note          text,
    sender        text,
    override      text,
    changeset     text COLLATE "C",
    PRIMARY KEY (ledger, id, revision, variant)
);

CREATE INDEX documents_by_changeset ON ledger.documents (ledger, changeset) WHERE changeset IS NOT NULL;
CREATE INDEX documents_by_reference ON ledger.documents (ledger, reference) WHERE reference IS NOT NULL;
