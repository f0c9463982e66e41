-- A session's own settings do not reach the workers. Its role's do, also those of a worker that is added later.
DO $$
DECLARE
    alter_role text := format('ALTER ROLE %I IN DATABASE %I SET ', current_user, current_database());
BEGIN
    EXECUTE alter_role || 'lock_timeout = ''15s''';
    EXECUTE alter_role || 'jit = off';
    -- Every statement names its ledger. A plan that was made while a shard was empty would read the others' rows too.
    EXECUTE alter_role || 'enable_seqscan = off';
    EXECUTE alter_role || 'random_page_cost = 1.1';
    -- A reply promises that its commit is durable. A stronger level that the operator has chosen stays.
    IF EXISTS (SELECT FROM run_command_on_workers('SHOW synchronous_commit') WHERE result = 'off') THEN
        EXECUTE alter_role || 'synchronous_commit = on';
    END IF;
END
$$;
