INSERT INTO ledger.subscriptions (ledger, name, url, format, max_events, filter, secret, sequence, epoch)
VALUES ($1, $2, $3, $4::text::ledger.subscription_format, $5, $6, $7, $8, extract(epoch FROM now()) * 1000)
ON CONFLICT DO NOTHING
