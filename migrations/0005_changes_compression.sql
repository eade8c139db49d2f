-- Every write to a table with a stream compresses its changes. lz4 takes about a tenth of the default's time.
DO $$ BEGIN
	ALTER TABLE "cellstore"."changes" ALTER COLUMN "records" SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
	-- A server built without lz4 keeps its default.
	NULL;
END $$;
