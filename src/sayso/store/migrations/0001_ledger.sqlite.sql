-- REPLACE deletes without firing delete triggers, so it is stopped here, whether it collides on the key or the rowid.
CREATE TRIGGER ledger_in_sequence BEFORE INSERT ON ledger
WHEN NEW.position IS NOT (SELECT coalesce(max(position) + 1, 0) FROM ledger WHERE tenant = NEW.tenant)
    OR EXISTS (SELECT 1 FROM ledger WHERE rowid = NEW.rowid)
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: an entry must take the next position'); END;

CREATE TRIGGER ledger_no_update BEFORE UPDATE ON ledger
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: entries cannot be changed'); END;

CREATE TRIGGER ledger_no_delete BEFORE DELETE ON ledger
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: entries cannot be deleted'); END;

CREATE TRIGGER ledger_terms_no_update BEFORE UPDATE ON ledger_terms
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: search terms cannot be changed'); END;

CREATE TRIGGER ledger_terms_no_delete BEFORE DELETE ON ledger_terms
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: search terms cannot be deleted'); END;

CREATE TRIGGER policies_no_replace BEFORE INSERT ON policies
WHEN EXISTS (SELECT 1 FROM policies WHERE tenant = NEW.tenant AND digest = NEW.digest)
    OR EXISTS (SELECT 1 FROM policies WHERE rowid = NEW.rowid)
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: recorded policies cannot be replaced'); END;

CREATE TRIGGER policies_no_update BEFORE UPDATE ON policies
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: recorded policies cannot be changed'); END;

CREATE TRIGGER policies_no_delete BEFORE DELETE ON policies
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: recorded policies cannot be deleted'); END;
