-- A subscription is leased for as long as its relay is alive, so an idle one costs no write.
ALTER TABLE ledger.subscriptions DROP lease_until;

-- Several batches may be cut and stored at once. Each has its key and its end, and they share their head and time.
ALTER TABLE ledger.subscriptions
    ALTER batch_key TYPE uuid[] USING CASE WHEN batch_key IS NOT NULL THEN ARRAY[batch_key] END,
    ALTER batch_through TYPE bigint[] USING CASE WHEN batch_through IS NOT NULL THEN ARRAY[batch_through] END;
ALTER TABLE ledger.subscriptions RENAME batch_key TO batch_keys;
ALTER TABLE ledger.subscriptions RENAME batch_through TO batch_ends;

-- A relay that finds the token which it left here knows that no rollback has reached behind that moment.
ALTER TABLE ledger.relays ADD token uuid;
