-- `url` and `secret` are credentials. Only a webhook has a `secret`. `failures` counts those since the last success.
-- Nothing is sent before `paused`, which a receiver's Retry-After sets, or while it is `gone` (1), which its 410 sets.
CREATE TABLE channels (
    tenant TEXT NOT NULL REFERENCES tenants,
    name TEXT NOT NULL,
    url TEXT NOT NULL,
    secret TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    paused REAL NOT NULL DEFAULT 0,
    gone INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, name)
);

-- `due` is the time of the next try, which during a try is the end of its lease. It is NULL once we have given up.
CREATE TABLE outbox (
    tenant TEXT NOT NULL,
    channel TEXT NOT NULL,
    request TEXT NOT NULL,
    id TEXT NOT NULL,
    digest TEXT NOT NULL,
    created REAL NOT NULL,
    tries INTEGER NOT NULL,
    due REAL,
    PRIMARY KEY (tenant, channel, request),
    FOREIGN KEY (tenant, channel) REFERENCES channels
) WITHOUT ROWID;
CREATE INDEX outbox_by_due ON outbox (tenant, channel, due);
