-- Keys are columns, since row-level security lets no index on lower() serve. Here only ASCII is
-- folded, which any server can do. The migration's Python folds the other letters.
ALTER TABLE bulkjobs.devices ADD name_key text COLLATE "C", ADD asset_tag_key text COLLATE "C",
    ADD is_disputed boolean NOT NULL DEFAULT false;
UPDATE bulkjobs.devices
SET name_key = lower(name COLLATE "C"), asset_tag_key = lower(asset_tag COLLATE "C")
WHERE name IS NOT NULL OR asset_tag IS NOT NULL;
UPDATE bulkjobs.devices SET is_disputed = true
WHERE location_synced <> coalesce(location, '') OR asset_tag_synced <> coalesce(asset_tag, '');
CREATE INDEX devices_by_name ON bulkjobs.devices (tenant_id, name_key) WHERE name_key IS NOT NULL;
CREATE INDEX devices_by_tag ON bulkjobs.devices (tenant_id, asset_tag_key)
    WHERE asset_tag_key IS NOT NULL;
CREATE INDEX retired_devices ON bulkjobs.devices (tenant_id, serial) WHERE retired_at IS NOT NULL;
CREATE INDEX moved_devices ON bulkjobs.devices (campus_synced, tenant_id)
    WHERE campus_synced IS NOT NULL;
CREATE INDEX disputed_devices ON bulkjobs.devices (tenant_id, serial) WHERE is_disputed;
CREATE INDEX disputed_devices_by_campus ON bulkjobs.devices (campus, tenant_id, serial)
    WHERE is_disputed;

CREATE TABLE bulkjobs.changed_devices (
    tenant_id text COLLATE "C" NOT NULL,
    at        timestamptz NOT NULL DEFAULT clock_timestamp(),
    fields    text[] NOT NULL,
    serials   text[] NOT NULL
);
CREATE INDEX changed_devices_of_a_tenant ON bulkjobs.changed_devices (tenant_id, at);
CREATE INDEX changed_devices_by_time ON bulkjobs.changed_devices (at);
CREATE POLICY overview ON bulkjobs.changed_devices FOR SELECT
    USING (current_setting('bulkjobs.overview', true) = 'on');

CREATE TABLE bulkjobs.value_index (
    tenant_id text COLLATE "C" NOT NULL,
    field     text COLLATE "C" NOT NULL,
    key       text COLLATE "C" NOT NULL,
    value     text NOT NULL,
    first     text COLLATE "C" NOT NULL,  -- the lowest of its serials
    last      text COLLATE "C" NOT NULL,
    serials   text[] NOT NULL
);
INSERT INTO bulkjobs.value_index
SELECT tenant_id, field, key, value, min(serial), max(serial), array_agg(serial) FROM (
    SELECT tenant_id, serial, field, value, left(lower(value COLLATE "C"), 100) AS key,
           row_number() OVER (PARTITION BY tenant_id, field, value ORDER BY serial) / 250 AS part
    FROM bulkjobs.devices,
    LATERAL (VALUES ('location', location), ('platform', platform)) AS held (field, value)
    WHERE value IS NOT NULL
) AS listed GROUP BY tenant_id, field, key, value, part;
CREATE INDEX value_index_by_key ON bulkjobs.value_index (field, tenant_id, key, first, last);

ALTER TABLE bulkjobs.targets ADD notable text COLLATE "C";
UPDATE bulkjobs.targets SET notable = targets.status FROM bulkjobs.jobs
WHERE (jobs.tenant_id, jobs.id) = (targets.tenant_id, job_id) AND CASE targets.status
    WHEN 'pending' THEN due_at IS NOT NULL OR targets.asking OR cause IS NOT NULL
    WHEN 'succeeded' THEN remote AND receipt IS DISTINCT FROM 'acknowledged'
    ELSE true END;
CREATE INDEX notable_targets ON bulkjobs.targets (job_id, tenant_id, notable, position)
    WHERE notable IS NOT NULL;

CREATE TABLE bulkjobs.job_campuses (
    tenant_id text COLLATE "C",
    job_id    uuid,
    campus    text COLLATE "C",
    targets   integer NOT NULL,
    PRIMARY KEY (job_id, tenant_id, campus),
    FOREIGN KEY (job_id, tenant_id) REFERENCES bulkjobs.jobs ON DELETE CASCADE
);
INSERT INTO bulkjobs.job_campuses
SELECT tenant_id, job_id, campus, count(*) FROM bulkjobs.targets GROUP BY 1, 2, 3;
