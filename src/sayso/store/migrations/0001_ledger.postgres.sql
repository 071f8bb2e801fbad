CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = format(
        'the ledger is append-only: %s cannot be %s', TG_ARGV[0], CASE TG_OP WHEN 'UPDATE' THEN 'changed' ELSE 'deleted' END
    );
END $$;

CREATE FUNCTION require_next_position() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF NEW.position IS DISTINCT FROM (SELECT coalesce(max(position) + 1, 0) FROM ledger WHERE tenant = NEW.tenant) THEN
        RAISE integrity_constraint_violation USING MESSAGE = 'the ledger is append-only: an entry must take the next position';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER ledger_in_sequence BEFORE INSERT ON ledger
FOR EACH ROW EXECUTE FUNCTION require_next_position();

CREATE TRIGGER ledger_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger
FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('entries');

CREATE TRIGGER ledger_terms_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger_terms
FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('search terms');

CREATE TRIGGER policies_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON policies
FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('recorded policies');
