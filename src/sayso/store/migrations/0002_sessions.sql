-- Text that came from an agent is stored as JSON strings, so that any file name fits. Times are in seconds.
CREATE TABLE sessions (
    tenant TEXT NOT NULL REFERENCES tenants,
    session TEXT NOT NULL,
    workspace TEXT,
    seen REAL NOT NULL,
    PRIMARY KEY (tenant, session)
) WITHOUT ROWID;
CREATE INDEX sessions_by_age ON sessions (tenant, seen);

CREATE TABLE session_facts (
    tenant TEXT NOT NULL,
    session TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (tenant, session, kind, subject),
    FOREIGN KEY (tenant, session) REFERENCES sessions ON DELETE CASCADE
) WITHOUT ROWID;

CREATE TABLE expected_calls (
    tenant TEXT NOT NULL,
    session TEXT NOT NULL,
    call TEXT NOT NULL,
    receipt INTEGER NOT NULL,
    action TEXT NOT NULL,
    facts TEXT NOT NULL,
    seen REAL NOT NULL,
    PRIMARY KEY (tenant, session, call),
    FOREIGN KEY (tenant, session) REFERENCES sessions ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX expected_calls_by_age ON expected_calls (tenant, seen);

CREATE TABLE allowance_uses (
    tenant TEXT NOT NULL REFERENCES tenants,
    name TEXT NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX allowance_uses_by_time ON allowance_uses (tenant, name, at);
