-- When a mirror's oldest waiting change was made, or null. A function, so that a statement over the catalog can ask it
-- of each mirror even where the outbox is distributed.
CREATE FUNCTION "cellstore"."oldest_queued_at"(p_mirror_id integer) RETURNS bigint LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN (SELECT queued_at FROM "cellstore"."outbox" WHERE mirror_id = p_mirror_id ORDER BY id LIMIT 1);
END $$;
