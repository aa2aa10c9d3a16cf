-- Texts that look the same become the same, as they now do on their way in.
CREATE FUNCTION bulkjobs.tidy(text) RETURNS text LANGUAGE sql IMMUTABLE RETURN btrim(regexp_replace(
    normalize(regexp_replace($1, '[\u00ad\u200b\u200e\u200f\u2060\ufeff]', '', 'g'), NFC),
    '[\t-\r \u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+', ' ', 'g'
));

UPDATE bulkjobs.devices SET
    name = bulkjobs.tidy(name),
    location = bulkjobs.tidy(location), location_synced = bulkjobs.tidy(location_synced),
    asset_tag = bulkjobs.tidy(asset_tag), asset_tag_synced = bulkjobs.tidy(asset_tag_synced)
WHERE concat_ws('|', '', name, location, location_synced, asset_tag, asset_tag_synced, '')
    ~ '[^ -~]|  |\| | \|';

-- So do the values that an open job has yet to write, and those that an undo would restore.
UPDATE bulkjobs.targets SET argument = bulkjobs.tidy(argument), result = CASE
    WHEN result IS NOT NULL THEN json_build_object(
        'before', bulkjobs.tidy(result ->> 'before'), 'after', bulkjobs.tidy(result ->> 'after'),
        'was_manual', result -> 'was_manual'
    ) END
FROM bulkjobs.jobs WHERE (jobs.tenant_id, jobs.id) = (targets.tenant_id, job_id)
AND operation ~ '^device\.(set|release|undo)(Location|AssetTag)$'
AND concat(argument, result) ~ '[^ -~]|  ';

-- Two spellings of one campus become one campus, which keeps the others as former names.
INSERT INTO bulkjobs.campuses (tenant_id, name, former_names)
SELECT tenant_id, bulkjobs.tidy(name), array_agg(name) FROM bulkjobs.campuses
WHERE bulkjobs.tidy(name) NOT IN (name, '') GROUP BY 1, 2
ON CONFLICT (tenant_id, name) DO UPDATE SET former_names = excluded.former_names;
INSERT INTO bulkjobs.handovers
SELECT tenant_id, gen_random_uuid(), was, '9999-01-01', name  -- no campus can take these names
FROM bulkjobs.campuses, unnest(former_names) AS was;

DO $$
DECLARE
    renamed record;
BEGIN
    FOR renamed IN
        SELECT tenant_id AS tenant, unnest(former_names) AS was, name FROM bulkjobs.campuses
    LOOP
        UPDATE bulkjobs.devices SET campus = renamed.name
        WHERE tenant_id = renamed.tenant AND campus = renamed.was;
        UPDATE bulkjobs.devices SET campus_synced = renamed.name
        WHERE tenant_id = renamed.tenant AND campus_synced = renamed.was;
        UPDATE bulkjobs.targets SET campus = renamed.name
        WHERE tenant_id = renamed.tenant AND campus = renamed.was;
        UPDATE bulkjobs.connectors SET campus = renamed.name
        WHERE tenant_id = renamed.tenant AND campus = renamed.was;
        UPDATE bulkjobs.jobs SET campuses = array_replace(campuses, renamed.was, renamed.name)
        WHERE tenant_id = renamed.tenant AND renamed.was = ANY (campuses);
        UPDATE bulkjobs.users SET campuses = array_replace(campuses, renamed.was, renamed.name)
        WHERE tenant_id = renamed.tenant AND renamed.was = ANY (campuses);
        DELETE FROM bulkjobs.campuses WHERE tenant_id = renamed.tenant AND name = renamed.was;
    END LOOP;
END $$;

-- A table cannot be altered while its checks are still deferred.
SET CONSTRAINTS ALL IMMEDIATE;
DROP FUNCTION bulkjobs.tidy;
