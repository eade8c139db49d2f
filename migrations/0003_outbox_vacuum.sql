-- The outbox is a queue: it is vacuumed after a fixed number of deletes, whatever its size, and never truncated,
-- since that would make writers wait for its lock.
ALTER TABLE "cellstore"."outbox" SET (
	autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false,
	toast.autovacuum_vacuum_scale_factor = 0, toast.autovacuum_vacuum_threshold = 1000, toast.vacuum_truncate = false
);
