-- A commit is stored by one call, which is one round trip, and which a distributed database can send to one node.
-- These types and functions are private to ingest, and may change in any release.

-- These let replicas commit past each other. A commit without a footprint may have read or changed anything.
ALTER TABLE ledger.commits
    ADD previous_stamp uuid,
    ADD footprint integer[]; -- a hash of each key that it read or changed, or with valuation of each item

CREATE TYPE ledger.new_record AS (
    id          text,
    revision    bigint,
    variant     integer,
    type        text,
    item        text,
    location    text,
    to_location text,
    occurred_at timestamptz,
    day         date,
    quantity    numeric,
    unit_cost   numeric,
    cost        numeric,
    source      text,
    reference   text,
    note        text,
    sender      text,
    override    text,
    changeset   text
);

CREATE TYPE ledger.new_document AS (
    id            text,
    revision      bigint,
    variant       integer,
    occurred_at   timestamptz,
    day           date,
    line_ids      text[],
    line_variants integer[],
    source        text,
    reference     text,
    note          text,
    sender        text,
    override      text,
    changeset     text
);

CREATE TYPE ledger.new_changeset AS (
    name      text,
    records   bigint,
    documents bigint,
    settings  bigint,
    sender    text,
    reverts   text,
    reason    text
);

CREATE TYPE ledger.new_settings AS (
    request           integer,
    item              text,
    location          text,
    opening           numeric,
    threshold         numeric,
    threshold_changes jsonb,
    sender            text,
    override          text,
    changeset         text
);

CREATE TYPE ledger.new_key AS (
    item               text,
    location           text,
    opening            numeric,
    threshold          numeric,
    threshold_changes  jsonb,
    conflicts          jsonb,
    conflict_count     bigint,
    shortage_close     numeric,
    shortage_threshold numeric
);

CREATE TYPE ledger.new_page AS (item text, location text, page smallint, totals bytea, results bytea);

CREATE TYPE ledger.emptied_page AS (item text, location text, page smallint);

CREATE TYPE ledger.new_item_settings AS (
    request      integer,
    item         text,
    method       text,
    unit_cost    numeric,
    revaluations jsonb,
    sender       text,
    override     text,
    changeset    text
);

CREATE TYPE ledger.new_item AS (item text, state bytea);

CREATE TYPE ledger.new_item_page AS (item text, first_day date, last_day date, bytes bytea);

CREATE TYPE ledger.dropped_item_page AS (item text, last_day date);

-- Null in place of one that would be empty.
CREATE TYPE ledger.new_item_rows AS (
    settings      ledger.new_item_settings[],
    items         ledger.new_item[],
    pages         ledger.new_item_page[],
    dropped_pages ledger.dropped_item_page[]
);

CREATE TYPE ledger.new_outbox_row AS (after bigint, through bigint, first_item text, last_item text, events bytea);

CREATE TYPE ledger.new_reply AS (sender text, key text, fingerprint bytea, status smallint, body bytea);

CREATE FUNCTION ledger.store_item_rows(ledger_id integer, commit_number bigint, new_rows ledger.new_item_rows)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    dropped ledger.dropped_item_page;
BEGIN
    IF cardinality(new_rows.settings) > 0 THEN
        INSERT INTO ledger.item_settings (ledger, commit, request, item, method, unit_cost, revaluations,
                                          sender, override, changeset)
        SELECT ledger_id, commit_number, s.request, s.item, s.method, s.unit_cost, s.revaluations,
               s.sender, s.override, s.changeset
        FROM unnest(new_rows.settings) s;
    END IF;

    IF cardinality(new_rows.items) > 0 THEN
        INSERT INTO ledger.items (ledger, item, state)
        SELECT ledger_id, i.item, i.state
        FROM unnest(new_rows.items) i
        ON CONFLICT (ledger, item) DO UPDATE SET state = excluded.state;
    END IF;

    IF cardinality(new_rows.pages) > 0 THEN
        INSERT INTO ledger.item_pages (ledger, item, first_day, last_day, bytes)
        SELECT ledger_id, p.item, p.first_day, p.last_day, p.bytes
        FROM unnest(new_rows.pages) p
        ON CONFLICT (ledger, item, last_day) DO UPDATE SET first_day = excluded.first_day, bytes = excluded.bytes;
    END IF;

    FOREACH dropped IN ARRAY new_rows.dropped_pages LOOP
        DELETE FROM ledger.item_pages WHERE ledger = ledger_id AND item = dropped.item AND last_day = dropped.last_day;
    END LOOP;
END
$$;

-- Stores some of a commit's input and results. The caller holds the ledger's lock.
CREATE FUNCTION ledger.store_rows(
    ledger_id     integer,
    commit_number bigint,
    new_records   ledger.new_record[],
    new_settings  ledger.new_settings[],
    new_keys      ledger.new_key[],
    new_pages     ledger.new_page[],
    emptied_pages ledger.emptied_page[],
    new_documents ledger.new_document[],
    changesets    ledger.new_changeset[],
    item_rows     ledger.new_item_rows
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    emptied ledger.emptied_page;
BEGIN
    IF cardinality(new_records) > 0 THEN
        INSERT INTO ledger.records (ledger, commit, id, revision, variant, type, item, location, to_location,
                                    occurred_at, day, quantity, unit_cost, cost,
                                    source, reference, note, sender, override, changeset)
        SELECT ledger_id, commit_number, r.id, r.revision, r.variant, r.type::ledger.movement_type,
               r.item, r.location, r.to_location, r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost,
               r.source, r.reference, r.note, r.sender, r.override, r.changeset
        FROM unnest(new_records) r;
    END IF;

    IF cardinality(new_documents) > 0 THEN
        INSERT INTO ledger.documents (ledger, commit, id, revision, variant, occurred_at, day, line_ids, line_variants,
                                      source, reference, note, sender, override, changeset)
        SELECT ledger_id, commit_number, d.id, d.revision, d.variant, d.occurred_at, d.day, d.line_ids, d.line_variants,
               d.source, d.reference, d.note, d.sender, d.override, d.changeset
        FROM unnest(new_documents) d;
    END IF;

    IF cardinality(changesets) > 0 THEN
        INSERT INTO ledger.changesets AS known (ledger, name, first_commit, last_commit, records, documents, settings,
                                                sender, reverts, reason)
        SELECT ledger_id, c.name, commit_number, commit_number, c.records, c.documents, c.settings,
               c.sender, c.reverts, c.reason
        FROM unnest(changesets) c
        ON CONFLICT (ledger, name) DO UPDATE
        SET last_commit = excluded.last_commit,
            records = known.records + excluded.records,
            documents = known.documents + excluded.documents,
            settings = known.settings + excluded.settings;
    END IF;

    IF cardinality(new_settings) > 0 THEN
        INSERT INTO ledger.settings (ledger, commit, request, item, location,
                                     opening, threshold, threshold_changes, sender, override, changeset)
        SELECT ledger_id, commit_number, s.request, s.item, s.location,
               s.opening, s.threshold, s.threshold_changes, s.sender, s.override, s.changeset
        FROM unnest(new_settings) s;
    END IF;

    IF cardinality(new_keys) > 0 THEN
        INSERT INTO ledger.keys (ledger, item, location, opening, threshold, threshold_changes,
                                 conflicts, conflict_count, shortage_close, shortage_threshold)
        SELECT ledger_id, k.item, k.location, k.opening, k.threshold, k.threshold_changes,
               k.conflicts, k.conflict_count, k.shortage_close, k.shortage_threshold
        FROM unnest(new_keys) k
        ON CONFLICT (ledger, item, location) DO UPDATE
        SET opening = excluded.opening,
            threshold = excluded.threshold,
            threshold_changes = excluded.threshold_changes,
            conflicts = excluded.conflicts,
            conflict_count = excluded.conflict_count,
            shortage_close = excluded.shortage_close,
            shortage_threshold = excluded.shortage_threshold;
    END IF;

    IF cardinality(new_pages) > 0 THEN
        INSERT INTO ledger.pages (ledger, item, location, page, totals, results)
        SELECT ledger_id, p.item, p.location, p.page, p.totals, p.results
        FROM unnest(new_pages) p
        ON CONFLICT (ledger, item, location, page) DO UPDATE
        SET totals = excluded.totals, results = excluded.results;
    END IF;

    -- One at a time, so that each is a probe whatever the planner believes about the table's size.
    FOREACH emptied IN ARRAY emptied_pages LOOP
        DELETE FROM ledger.pages
        WHERE ledger = ledger_id AND item = emptied.item AND location = emptied.location AND page = emptied.page;
    END LOOP;

    IF item_rows IS NOT NULL THEN
        PERFORM ledger.store_item_rows(ledger_id, commit_number, item_rows);
    END IF;
END
$$;

-- What a commit does to the ledger's head.
CREATE TYPE ledger.new_commit AS (
    previous_stamp uuid,
    commit_id      uuid, -- also the head's new stamp
    commit         bigint,
    after          bigint,
    sequence       bigint,
    records        bigint,
    settings       bigint,
    blocked_keys   bigint,
    backfill       boolean,
    footprint      integer[],
    may_rebase     boolean
);

-- Where a commit has left the head.
CREATE TYPE ledger.stored_commit AS (committed_at timestamptz, commit bigint, sequence bigint, records bigint);

-- Takes the head's lock, and moves a commit behind those that were stored while it was being decided. It would have
-- come to the same rows there, if their footprints are apart from its own and nothing else has changed the head. In
-- any other case its previous stamp stays one that the head doesn't have.
CREATE FUNCTION ledger.rebased(ledger_id integer, head ledger.new_commit, added_records integer)
RETURNS ledger.new_commit LANGUAGE plpgsql AS $$
DECLARE
    passed record;
BEGIN
    head.may_rebase := false;
    PERFORM FROM ledger.ledgers WHERE id = ledger_id FOR NO KEY UPDATE;
    FOR passed IN
        SELECT commit, commit_id, previous_stamp, footprint, sequence, records
        FROM ledger.commits
        WHERE ledger = ledger_id AND commit BETWEEN head.commit AND head.commit + 31
        ORDER BY commit
    LOOP
        EXIT WHEN passed.previous_stamp IS DISTINCT FROM head.previous_stamp;
        EXIT WHEN passed.footprint IS NULL OR passed.footprint && head.footprint;
        head.previous_stamp := passed.commit_id;
        head.commit := passed.commit + 1;
        head.sequence := passed.sequence + head.sequence - head.after;
        head.after := passed.sequence;
        head.records := passed.records + added_records;
    END LOOP;
    RETURN head;
END
$$;

-- Takes the head's lock, and stores a commit. This is a compare-and-swap: if the head's stamp has changed and the
-- commit cannot be rebased, or an id that was assumed to be new is not, it stores nothing and gives null. If an
-- Idempotency-Key has been used before, it fails with a unique violation.
CREATE FUNCTION ledger.store_commit(
    ledger_id       integer,
    head            ledger.new_commit,
    assumed_new_ids text[],
    new_replies     ledger.new_reply[],
    new_outbox      ledger.new_outbox_row[],
    new_records     ledger.new_record[],
    new_settings    ledger.new_settings[],
    new_keys        ledger.new_key[],
    new_pages       ledger.new_page[],
    emptied_pages   ledger.emptied_page[],
    new_documents   ledger.new_document[],
    changesets      ledger.new_changeset[],
    item_rows       ledger.new_item_rows
) RETURNS ledger.stored_commit LANGUAGE plpgsql AS $$
DECLARE
    decided_after bigint := head.after;
    stored_at timestamptz;
BEGIN
    -- A reply promises that its commit is durable, and the caller's own setting does not reach a Citus worker.
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;

    -- At most twice, since a rebased commit may not be rebased again.
    LOOP
        stored_at := clock_timestamp();
        UPDATE ledger.ledgers
        SET stamp = head.commit_id,
            commit = head.commit,
            sequence = head.sequence,
            committed_at = greatest(committed_at, stored_at),
            records = head.records,
            settings = head.settings,
            blocked_keys = head.blocked_keys
        WHERE id = ledger_id
          AND stamp = head.previous_stamp
          AND NOT EXISTS (
              SELECT FROM unnest(assumed_new_ids) AS assumed (id),
              LATERAL (SELECT FROM ledger.records r WHERE r.ledger = ledger_id AND r.id = assumed.id LIMIT 1) stored
          )
        RETURNING committed_at INTO stored_at;
        EXIT WHEN FOUND;
        IF NOT head.may_rebase THEN
            RETURN NULL;
        END IF;
        head := ledger.rebased(ledger_id, head, cardinality(new_records));
    END LOOP;

    IF cardinality(new_replies) > 0 THEN
        INSERT INTO ledger.replies (ledger, sender, key, fingerprint, status, body)
        SELECT ledger_id, r.sender, r.key, r.fingerprint, r.status, r.body
        FROM unnest(new_replies) r;
    END IF;

    PERFORM ledger.store_rows(ledger_id, head.commit, new_records, new_settings, new_keys, new_pages, emptied_pages,
                              new_documents, changesets, item_rows);

    INSERT INTO ledger.outbox (ledger, commit, after, through, first_item, last_item, events)
    SELECT ledger_id, head.commit, o.after - decided_after + head.after, o.through - decided_after + head.after,
           o.first_item, o.last_item, o.events
    FROM unnest(new_outbox) o;

    INSERT INTO ledger.commits (ledger, commit, commit_id, committed_at, after, sequence, records, settings, backfill,
                                previous_stamp, footprint)
    VALUES (ledger_id, head.commit, head.commit_id, stored_at, head.after, head.sequence,
            head.records, head.settings, head.backfill, head.previous_stamp, head.footprint);
    RETURN (stored_at, head.commit, head.sequence, head.records)::ledger.stored_commit;
END
$$;
