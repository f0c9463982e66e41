WITH columns (owner, name, place, type) AS (
    SELECT table_schema || '.' || table_name, column_name, ordinal_position::bigint, udt_name
    FROM information_schema.columns
    JOIN information_schema.views USING (table_schema, table_name)
    WHERE table_schema IN ('ledger', 'view')

    UNION ALL

    -- A function's arguments, and then the columns that it returns.
    SELECT routine_schema || '.' || routine_name || '() returning ' || routine.type_udt_name,
           parameter.parameter_mode || ' ' || coalesce(parameter.parameter_name, parameter.ordinal_position::text),
           parameter.ordinal_position::bigint,
           parameter.udt_name
    FROM information_schema.routines routine
    JOIN information_schema.parameters parameter USING (specific_schema, specific_name)
    WHERE routine_schema = 'view'
),
owners AS (
    SELECT owner, json_object_agg(name, place || ' ' || type) AS columns FROM columns GROUP BY owner
)
SELECT json_object_agg(owner, columns) FROM owners
