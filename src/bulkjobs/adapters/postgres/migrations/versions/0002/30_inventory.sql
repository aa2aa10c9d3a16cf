-- A field's `_source` is the source that leads it. What 0.1 synced has none yet.
ALTER TABLE bulkjobs.devices
    ADD verified_at timestamptz, ADD kept text,
    ADD campus_source text, ADD campus_manual boolean NOT NULL DEFAULT false, ADD campus_synced text,
    ADD name_source text, ADD platform_source text, ADD model text, ADD model_source text,
    ADD location_source text, ADD asset_tag_source text,
    ADD assigned_to text, ADD assigned_to_source text, ADD assigned_to_manual boolean NOT NULL DEFAULT false,
    ADD assigned_to_synced text, ADD assigned_to_stamp_at timestamptz, ADD assigned_to_stamp_job uuid,
    ADD status text, ADD status_source text, ADD status_manual boolean NOT NULL DEFAULT false,
    ADD status_synced text, ADD status_stamp_at timestamptz, ADD status_stamp_job uuid,
    ADD notes text, ADD notes_source text, ADD notes_manual boolean NOT NULL DEFAULT false,
    ADD notes_synced text, ADD notes_stamp_at timestamptz, ADD notes_stamp_job uuid;

ALTER TABLE bulkjobs.campuses ADD former_names text[] NOT NULL DEFAULT '{}';
ALTER TABLE bulkjobs.audit ADD source text, ADD import_id uuid;
ALTER TABLE bulkjobs.jobs ADD undone_by uuid, ADD partly_superseded integer NOT NULL DEFAULT 0;

CREATE TABLE bulkjobs.handovers (
    tenant_id text COLLATE "C" REFERENCES bulkjobs.tenants,
    id        text COLLATE "C",
    name      text NOT NULL,
    at        timestamptz NOT NULL,
    heir      text,
    PRIMARY KEY (tenant_id, id)
);

CREATE TABLE bulkjobs.sources (
    tenant_id  text COLLATE "C" REFERENCES bulkjobs.tenants,
    name       text COLLATE "C",
    fields     text[],  -- NULL: all but those that can name people
    columns    jsonb NOT NULL,
    campus_map jsonb NOT NULL,
    encoding   text,
    PRIMARY KEY (tenant_id, name)
);

CREATE TABLE bulkjobs.source_records (
    tenant_id   text COLLATE "C",
    serial      text COLLATE "C",
    source      text COLLATE "C",
    words       jsonb NOT NULL,
    seen_at     timestamptz,
    udid        text,
    held_campus text,
    PRIMARY KEY (serial, tenant_id, source)
) WITH (fillfactor = 70);
CREATE INDEX held_moves ON bulkjobs.source_records (tenant_id, serial, source)
    WHERE held_campus IS NOT NULL;

CREATE TABLE bulkjobs.imports (
    tenant_id    text COLLATE "C" REFERENCES bulkjobs.tenants,
    id           uuid,
    at           timestamptz NOT NULL,
    actor        text NOT NULL,
    source       text,
    file_name    text,
    counts       jsonb NOT NULL,
    by_campus    jsonb NOT NULL,
    after_entry  bigint NOT NULL,
    last_entry   bigint NOT NULL,
    new_campuses text[] NOT NULL,
    undoes       uuid,
    undone_by    uuid,
    PRIMARY KEY (id, tenant_id)
);
CREATE INDEX imports_by_time ON bulkjobs.imports (tenant_id, at, id);

CREATE TABLE bulkjobs.import_traces (
    tenant_id text COLLATE "C",
    import_id uuid,
    serial    text COLLATE "C",
    before    json NOT NULL,
    after     json NOT NULL,
    seen_at   timestamptz,
    PRIMARY KEY (import_id, tenant_id, serial)
);

-- A device that a person moved last stays where they put it. Its synced campus is the one that it
-- had before the first of their moves since an import last placed it.
UPDATE bulkjobs.devices SET campus_manual = true, campus_synced = moves.before FROM (
    SELECT DISTINCT ON (tenant_id, serial) tenant_id, serial, before FROM (
        SELECT *, bool_and(action = 'device.move')
            OVER (PARTITION BY tenant_id, serial ORDER BY id DESC) AS stands
        FROM bulkjobs.audit WHERE field = 'campus' OR action = 'device.delete'
    ) AS trail WHERE stands ORDER BY tenant_id, serial, id
) AS moves WHERE (moves.tenant_id, moves.serial) = (devices.tenant_id, devices.serial);
