-- The outbox is a queue: it is vacuumed after a fixed number of deletes, whatever its size, and never truncated,
-- since that would make writers wait for its lock.
ALTER TABLE "cellstore"."outbox" SET (
	autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false,
	toast.autovacuum_vacuum_scale_factor = 0, toast.autovacuum_vacuum_threshold = 1000, toast.vacuum_truncate = false
);
--> statement-breakpoint
-- Every write to a table with a stream compresses its changes. lz4 takes about a tenth of the default's time.
DO $$ BEGIN
	ALTER TABLE "cellstore"."changes" ALTER COLUMN "records" SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
	-- A server built without lz4 keeps its default.
	NULL;
END $$;
--> statement-breakpoint
-- When a mirror's oldest waiting change was made, or null. A function, so that a statement over the catalog can ask it
-- of each mirror even where the outbox is distributed.
CREATE FUNCTION "cellstore"."oldest_queued_at"(p_mirror_id integer) RETURNS bigint LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN (SELECT queued_at FROM "cellstore"."outbox" WHERE mirror_id = p_mirror_id ORDER BY id LIMIT 1);
END $$;
