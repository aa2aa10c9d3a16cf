-- Keys compare by bytes ("C"): it is quick, and no update of the system's locales can reorder them.
-- tenant_id is part of every key, so that the tables can be sharded by it. In the large tables it
-- does not lead: a planner that took a tenant to be small would read all of it for each batch.
SET LOCAL search_path = bulkjobs;

CREATE TABLE tenants (
    tenant_id  text COLLATE "C" PRIMARY KEY CONSTRAINT tenant_is_named CHECK (tenant_id <> ''),
    first_user text,
    assets     boolean NOT NULL,
    limits     jsonb NOT NULL,
    restores   integer NOT NULL
);

CREATE TABLE campuses (
    tenant_id text COLLATE "C" REFERENCES tenants,
    name      text COLLATE "C",
    PRIMARY KEY (tenant_id, name)
);

CREATE TABLE users (
    tenant_id   text COLLATE "C" REFERENCES tenants,
    name        text COLLATE "C",
    email       text,
    active      boolean NOT NULL,
    permissions text[] NOT NULL,
    campuses    text[],  -- NULL: all of them
    PRIMARY KEY (tenant_id, name),
    CONSTRAINT one_user_per_email UNIQUE (email, tenant_id)
);

CREATE TABLE credentials (
    tenant_id  text COLLATE "C" REFERENCES tenants,
    id         text COLLATE "C",
    kind       text NOT NULL,
    "user"     text NOT NULL,
    digest     text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    PRIMARY KEY (tenant_id, id)
);

-- A field keeps its value and its provenance in the device's row, which saves a write. The spare
-- room in each page lets a job rewrite a row without touching an index.
CREATE TABLE devices (
    tenant_id           text COLLATE "C",
    serial              text COLLATE "C",
    campus              text COLLATE "C" NOT NULL,
    name                text,
    platform            text,
    last_seen           timestamptz,
    retired_at          timestamptz,
    location            text,
    location_manual     boolean NOT NULL DEFAULT false,
    location_synced     text,
    location_stamp_at   timestamptz,
    location_stamp_job  uuid,
    asset_tag           text,
    asset_tag_manual    boolean NOT NULL DEFAULT false,
    asset_tag_synced    text,
    asset_tag_stamp_at  timestamptz,
    asset_tag_stamp_job uuid,
    PRIMARY KEY (serial, tenant_id),
    CONSTRAINT devices_by_campus UNIQUE (campus, tenant_id, serial)
) WITH (fillfactor = 70);
-- Every device has a campus. The condition keeps this index for the statements that ask for it.
CREATE INDEX devices_of_a_tenant ON devices (tenant_id, serial) WHERE campus <> '';

CREATE TABLE jobs (
    tenant_id          text COLLATE "C" REFERENCES tenants,
    id                 uuid,
    creator            text COLLATE "C" NOT NULL,
    operation          text NOT NULL,
    input              jsonb NOT NULL,
    remote             boolean NOT NULL,
    campuses           text[],  -- NULL: all of them
    size               integer NOT NULL,
    created_at         timestamptz NOT NULL,
    key                text COLLATE "C",
    fingerprint        text,
    -- guardrails
    not_before         timestamptz,
    deadline           timestamptz,
    waves              integer[] NOT NULL,
    stop_at            double precision,
    again              boolean NOT NULL,
    -- course
    status             text NOT NULL,
    hold               text,
    wake_at            timestamptz,
    finished_at        timestamptz,
    reached            integer NOT NULL,
    released           integer NOT NULL,
    pause              text,
    excused_outcomes   integer NOT NULL,
    excused_failures   integer NOT NULL,
    needs_approval     boolean NOT NULL,
    approver           text,
    cancel_asked       boolean NOT NULL,
    cancel_took_effect boolean NOT NULL,
    database           text,
    -- tally
    pending            integer NOT NULL,
    running            integer NOT NULL,
    succeeded          integer NOT NULL,
    failed             integer NOT NULL,
    cancelled          integer NOT NULL,
    uncertain          integer NOT NULL,
    untried            integer NOT NULL,
    unstarted          integer NOT NULL,
    asking             integer NOT NULL,
    scheduled          integer NOT NULL,
    PRIMARY KEY (id, tenant_id),
    CONSTRAINT finished_jobs_have_a_time CHECK ((pending + running = 0) = (finished_at IS NOT NULL))
) WITH (fillfactor = 70);
CREATE INDEX jobs_by_creator ON jobs (creator, tenant_id, created_at, id);
CREATE UNIQUE INDEX one_job_per_key ON jobs (key, creator, tenant_id) WHERE key IS NOT NULL;
CREATE INDEX jobs_unsettled ON jobs (tenant_id) WHERE finished_at IS NULL OR uncertain > 0;
CREATE INDEX jobs_finished ON jobs (tenant_id, id) WHERE finished_at IS NOT NULL;
CREATE INDEX jobs_by_wake_time ON jobs (wake_at) WHERE wake_at IS NOT NULL;

-- Untried targets are found by their job's cursor, not by an index on their status. So a target's
-- one usual update, from untried to finished, fits in its page and touches no index.
CREATE TABLE targets (
    tenant_id      text COLLATE "C",
    job_id         uuid,
    position       integer,
    serial         text COLLATE "C" NOT NULL,
    campus         text COLLATE "C" NOT NULL,
    argument       text,
    status         text NOT NULL DEFAULT 'pending',
    attempts       integer NOT NULL DEFAULT 0,
    round_attempts integer NOT NULL DEFAULT 0,
    due_at         timestamptz,
    cause          text,
    finished_at    timestamptz,
    asking         boolean NOT NULL DEFAULT false,
    dispatched_at  timestamptz,
    receipt        text,
    receipt_at     timestamptz,
    result         json,
    PRIMARY KEY (job_id, tenant_id, position),
    CONSTRAINT one_target_per_job_and_device UNIQUE (serial, tenant_id, job_id),
    FOREIGN KEY (job_id, tenant_id) REFERENCES jobs ON DELETE CASCADE,
    -- Deferred, so that moving a device and forgetting its targets fails at the commit.
    CONSTRAINT targets_follow_their_device FOREIGN KEY (campus, tenant_id, serial)
        REFERENCES devices (campus, tenant_id, serial) DEFERRABLE INITIALLY DEFERRED,
    CONSTRAINT attempts_stay_in_budget CHECK (round_attempts <= 3 AND attempts <= 6),
    CONSTRAINT finished_targets_have_a_time
        CHECK ((status IN ('succeeded', 'failed', 'cancelled')) = (finished_at IS NOT NULL))
) WITH (fillfactor = 35);
CREATE INDEX targets_by_due_time ON targets (job_id, tenant_id, due_at) WHERE due_at IS NOT NULL;

-- It refers to no job, device or user, since it outlives them.
CREATE TABLE audit (
    tenant_id text COLLATE "C",
    id        bigint GENERATED ALWAYS AS IDENTITY,
    at        timestamptz NOT NULL,
    actor     text NOT NULL,
    action    text NOT NULL,
    job_id    uuid,
    field     text,
    serial    text COLLATE "C",
    campus    text COLLATE "C",
    before    text,
    after     text,
    detail    jsonb,
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX audit_by_serial ON audit (serial, tenant_id, id);

CREATE TABLE connectors (
    tenant_id          text COLLATE "C" REFERENCES tenants,
    name               text COLLATE "C",
    kind               text NOT NULL,
    url                text NOT NULL,
    key_env            text NOT NULL,
    webhook_secret_env text,
    campus             text,
    push_topic         text,
    push_expires       timestamptz,
    sync_at            timestamptz,
    PRIMARY KEY (tenant_id, name)
);
CREATE INDEX connectors_by_sync_time ON connectors (sync_at);

CREATE TABLE profiles (
    tenant_id     text COLLATE "C" REFERENCES tenants,
    name          text COLLATE "C",
    identifier    text NOT NULL,
    settings_only boolean NOT NULL,
    sealed        bytea NOT NULL,
    PRIMARY KEY (tenant_id, name)
);

CREATE TABLE apps (
    tenant_id    text COLLATE "C" REFERENCES tenants,
    name         text COLLATE "C",
    bundle_id    text NOT NULL,
    store_id     bigint,
    manifest_url text,
    PRIMARY KEY (tenant_id, name)
);

CREATE TABLE enrolments (
    tenant_id           text COLLATE "C",
    udid                text COLLATE "C",
    serial              text COLLATE "C",
    connector           text,
    active              boolean NOT NULL,
    platform            text,
    changed_at          timestamptz,
    sealed_unlock_token bytea,
    PRIMARY KEY (udid, tenant_id)
);
CREATE UNIQUE INDEX one_active_enrolment_per_serial ON enrolments (serial, tenant_id) WHERE active;

-- A command outlives its device, so that the guard across jobs knows one that comes back.
CREATE TABLE commands (
    tenant_id    text COLLATE "C",
    id           text COLLATE "C" NOT NULL,
    job_id       uuid,
    position     integer,
    serial       text COLLATE "C" NOT NULL,
    sequence     integer,
    operation    text NOT NULL,
    question     boolean NOT NULL,
    connector    text,
    udid         text,
    polled       boolean NOT NULL,
    claimed_at   timestamptz NOT NULL,
    lease_until  timestamptz NOT NULL,
    verdict      text,
    cause        text,
    answer       text,
    answered_at  timestamptz,
    heard_at     timestamptz,
    resolved_ran boolean,
    resolved_at  timestamptz,
    wants_wake   boolean NOT NULL,
    PRIMARY KEY (job_id, tenant_id, position, sequence),
    CONSTRAINT commands_by_id UNIQUE (id, tenant_id),
    FOREIGN KEY (job_id, tenant_id) REFERENCES jobs ON DELETE CASCADE
) WITH (fillfactor = 60);
CREATE INDEX commands_by_serial ON commands (serial, tenant_id, operation);

CREATE TABLE pins (
    tenant_id  text COLLATE "C",
    serial     text COLLATE "C",
    job_id     uuid,
    campus     text NOT NULL,
    operation  text NOT NULL,
    created_at timestamptz NOT NULL,
    sealed     bytea NOT NULL,
    PRIMARY KEY (serial, tenant_id, job_id)
);

-- One row: when any worker last said that it was alive.
CREATE TABLE heartbeat (
    id      boolean PRIMARY KEY DEFAULT true CHECK (id),
    seen_at timestamptz
);
INSERT INTO heartbeat DEFAULT VALUES;

-- One plan serves tenants, jobs and campuses of every size, so it must not be fitted to the typical
-- one. And from version 18, a planner that knows an index's first column to have few values will
-- skip through them all, reading the whole tenant for each batch.
DO $$
DECLARE
    key record;
BEGIN
    FOR key IN
        SELECT DISTINCT indrelid::regclass AS of_table, attname FROM pg_index
        JOIN pg_class ON pg_class.oid = indrelid AND relnamespace = 'bulkjobs'::regnamespace
        JOIN pg_attribute ON attrelid = indrelid
        WHERE attname = 'tenant_id' OR (attnum = indkey[0] AND indnatts > 1)
    LOOP
        EXECUTE format('ALTER TABLE %s ALTER %I SET STATISTICS 0', key.of_table, key.attname);
    END LOOP;
END $$;

-- Row-level security. A setting that is unset reads as NULL or '', and neither matches any row.
DO $$
DECLARE
    name text;
    own_tenant constant text := $p$tenant_id = current_setting('bulkjobs.tenant', true)$p$;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'tenants', 'campuses', 'users', 'credentials', 'devices', 'jobs', 'targets', 'audit',
        'connectors', 'profiles', 'apps', 'enrolments', 'commands', 'pins'
    ] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY own_tenant ON %I USING (%s)', name, own_tenant);
        -- Without this, a plain owner's pg_dump could read no row.
        EXECUTE format($p$CREATE POLICY backup ON %I FOR SELECT
            USING (current_setting('bulkjobs.backup', true) = 'on')$p$, name);
    END LOOP;

    FOREACH name IN ARRAY ARRAY['devices', 'targets'] LOOP
        EXECUTE format($p$CREATE POLICY own_campuses ON %I AS RESTRICTIVE USING (
            current_setting('bulkjobs.all_campuses', true) = 'on'
            OR current_setting('bulkjobs.backup', true) = 'on'
            OR campus = ANY (nullif(current_setting('bulkjobs.campuses', true), '')::text[])
        )$p$, name);
    END LOOP;

    -- Listing tenants, and finding those with work due, are the only reads across tenants.
    FOREACH name IN ARRAY ARRAY['tenants', 'jobs', 'connectors'] LOOP
        EXECUTE format($p$CREATE POLICY overview ON %I FOR SELECT
            USING (current_setting('bulkjobs.overview', true) = 'on')$p$, name);
    END LOOP;
END $$;

CREATE POLICY only_with_its_tenant ON audit AS RESTRICTIVE FOR DELETE
    USING (tenant_id = current_setting('bulkjobs.deleting_tenant', true));
CREATE POLICY never_changed ON audit AS RESTRICTIVE FOR UPDATE USING (false);
REVOKE UPDATE, TRUNCATE ON audit FROM CURRENT_USER;
