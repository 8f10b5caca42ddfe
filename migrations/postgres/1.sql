-- Each organization's log: its commits as the files would hold them, and where it ends.
-- A position is a segment's number times 2^31, plus an offset.

CREATE TABLE whyledger_heads (
    org text PRIMARY KEY,
    position bigint NOT NULL,
    root bytea NOT NULL
) WITH (fillfactor = 10);

CREATE TABLE whyledger_commits (
    org text NOT NULL,
    position bigint NOT NULL,
    next bigint NOT NULL CHECK (next > position),
    -- The root that it follows; empty for the first.
    previous bytea NOT NULL,
    bytes bytea NOT NULL,
    -- The bytes that erasure has zeroed. It cannot reach the commit's header.
    erased int4multirange NOT NULL DEFAULT '{}' CHECK (erased <@ int4range(64, length(bytes))),
    PRIMARY KEY (org, position)
);
-- Large values are compressed already, and trying again would cost more than the write.
ALTER TABLE whyledger_commits ALTER bytes SET STORAGE EXTERNAL;

CREATE TABLE whyledger_notes (
    org text NOT NULL,
    name text NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (org, name)
);

-- The compare-and-swap: a commit is stored only if it starts at the head, which it then moves.
CREATE FUNCTION whyledger_append() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF NEW.position = 0 THEN
        INSERT INTO whyledger_heads VALUES (NEW.org, NEW.next, substring(NEW.bytes FROM 25 FOR 32))
            ON CONFLICT DO NOTHING;
    ELSE
        UPDATE whyledger_heads SET position = NEW.next, root = substring(NEW.bytes FROM 25 FOR 32)
            WHERE org = NEW.org AND position = NEW.position AND root = NEW.previous;
    END IF;
    RETURN CASE WHEN FOUND THEN NEW END;
END $$;

-- An update may only add to `erased`. The bytes follow from that.
CREATE FUNCTION whyledger_erase() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    -- Read from storage once, and not for each piece.
    whole bytea := OLD.bytes || '';
BEGIN
    IF (NEW.org, NEW.position, NEW.next, NEW.previous, NEW.bytes) <> (OLD.org, OLD.position, OLD.next, OLD.previous, whole)
        OR NOT NEW.erased @> OLD.erased THEN
        RAISE 'a whyledger log takes only appends and erasures';
    END IF;
    SELECT string_agg(piece, '' ORDER BY start) INTO NEW.bytes FROM (
        SELECT lower(span), decode(repeat('00', upper(span) - lower(span)), 'hex') FROM unnest(NEW.erased) span
        UNION ALL
        SELECT lower(span), substring(whole FROM lower(span) + 1 FOR upper(span) - lower(span))
            FROM unnest(int4multirange(int4range(0, length(whole))) - NEW.erased) span
    ) pieces (start, piece);
    RETURN NEW;
END $$;

CREATE FUNCTION whyledger_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'a whyledger log takes only appends and erasures';
END $$;

CREATE TRIGGER append BEFORE INSERT ON whyledger_commits FOR EACH ROW EXECUTE FUNCTION whyledger_append();
CREATE TRIGGER erase BEFORE UPDATE ON whyledger_commits FOR EACH ROW EXECUTE FUNCTION whyledger_erase();
CREATE TRIGGER refuse BEFORE DELETE OR TRUNCATE ON whyledger_commits EXECUTE FUNCTION whyledger_refuse();
CREATE TRIGGER refuse BEFORE DELETE OR TRUNCATE ON whyledger_notes EXECUTE FUNCTION whyledger_refuse();
-- Only a commit's own trigger moves a head.
CREATE TRIGGER refuse BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON whyledger_heads
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION whyledger_refuse();
