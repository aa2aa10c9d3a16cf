-- Keys are columns, since row-level security lets no index on lower() serve. Here only ASCII is
-- folded, which any server can do. The migration's Python folds the other letters.
ALTER TABLE bulkjobs.devices ADD name_key text COLLATE "C", ADD asset_tag_key text COLLATE "C";
UPDATE bulkjobs.devices
SET name_key = lower(name COLLATE "C"), asset_tag_key = lower(asset_tag COLLATE "C")
WHERE name IS NOT NULL OR asset_tag IS NOT NULL;
CREATE INDEX devices_by_name ON bulkjobs.devices (tenant_id, name_key) WHERE name_key IS NOT NULL;
CREATE INDEX devices_by_tag ON bulkjobs.devices (tenant_id, asset_tag_key)
    WHERE asset_tag_key IS NOT NULL;
CREATE INDEX retired_devices ON bulkjobs.devices (tenant_id, serial) WHERE retired_at IS NOT NULL;

CREATE TABLE bulkjobs.value_index (
    tenant_id text COLLATE "C" NOT NULL,
    field     text COLLATE "C" NOT NULL,
    key       text COLLATE "C" NOT NULL,
    first     text COLLATE "C" NOT NULL,  -- the lowest of its serials
    serials   text[] NOT NULL
);
INSERT INTO bulkjobs.value_index
SELECT tenant_id, field, key, min(serial), array_agg(serial) FROM (
    SELECT tenant_id, serial, field, left(lower(value COLLATE "C"), 100) AS key,
           row_number() OVER (PARTITION BY tenant_id, field, value ORDER BY serial) / 5000 AS part
    FROM bulkjobs.devices,
    LATERAL (VALUES ('location', location), ('platform', platform)) AS held (field, value)
    WHERE value IS NOT NULL
) AS listed GROUP BY tenant_id, field, key, part;
CREATE INDEX value_index_by_key ON bulkjobs.value_index (field, tenant_id, key, first);

ALTER TABLE bulkjobs.targets ADD notable text COLLATE "C";
UPDATE bulkjobs.targets SET notable = targets.status FROM bulkjobs.jobs
WHERE (jobs.tenant_id, jobs.id) = (targets.tenant_id, job_id) AND CASE targets.status
    WHEN 'pending' THEN due_at IS NOT NULL OR targets.asking OR cause IS NOT NULL
    WHEN 'succeeded' THEN remote AND receipt IS DISTINCT FROM 'acknowledged'
    ELSE true END;
CREATE INDEX notable_targets ON bulkjobs.targets (job_id, tenant_id, notable, position)
    WHERE notable IS NOT NULL;

ALTER TABLE bulkjobs.jobs ADD reach text[] NOT NULL DEFAULT '{}';
UPDATE bulkjobs.jobs SET reach = ARRAY(
    SELECT DISTINCT campus FROM bulkjobs.targets WHERE tenant_id = jobs.tenant_id AND job_id = jobs.id
);
