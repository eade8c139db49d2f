CREATE SEQUENCE "cellstore"."stamps" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1;--> statement-breakpoint
CREATE TABLE "cellstore"."changes" (
	"id" bigint GENERATED ALWAYS AS IDENTITY (sequence name "cellstore"."changes_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"position" bigint,
	"written_at" bigint NOT NULL,
	"table_id" integer NOT NULL,
	"stream_id" integer NOT NULL,
	"count" integer NOT NULL,
	"records" text NOT NULL,
	CONSTRAINT "changes_table_id_stream_id_id_pk" PRIMARY KEY("table_id","stream_id","id")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."checkpoints" (
	"table_id" integer NOT NULL,
	"position" bigint NOT NULL,
	"saved_at" bigint NOT NULL,
	"name" text NOT NULL,
	"stream" text NOT NULL,
	CONSTRAINT "checkpoints_table_id_name_pk" PRIMARY KEY("table_id","name")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."job_runs" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "cellstore"."job_runs_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"idle" boolean NOT NULL,
	"job" text NOT NULL,
	"report" json NOT NULL
);
--> statement-breakpoint
CREATE TABLE "cellstore"."mirrors" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "cellstore"."mirrors_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"table_id" integer NOT NULL,
	"index_id" integer NOT NULL,
	"cutoff" bigint DEFAULT 0 NOT NULL,
	"trimmed_on" bigint DEFAULT 0 NOT NULL,
	"issued" bigint DEFAULT 0 NOT NULL,
	"acknowledged" bigint DEFAULT 0 NOT NULL,
	"leased_until" bigint DEFAULT 0 NOT NULL,
	"heartbeat_at" bigint DEFAULT 0 NOT NULL,
	"copied_rows" bigint DEFAULT 0 NOT NULL,
	"copied" boolean DEFAULT false NOT NULL,
	"copied_through" text,
	"phase" text NOT NULL,
	"name" text NOT NULL,
	"home" text NOT NULL,
	"layout" json NOT NULL,
	"error" json,
	"claims" jsonb DEFAULT '{}'::jsonb NOT NULL,
	"tokens" jsonb DEFAULT '[]'::jsonb NOT NULL,
	CONSTRAINT "mirrors_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."outbox" (
	"id" bigint GENERATED ALWAYS AS IDENTITY (sequence name "cellstore"."outbox_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"queued_at" bigint NOT NULL,
	"mirror_id" integer NOT NULL,
	"count" integer NOT NULL,
	"keys" jsonb NOT NULL,
	CONSTRAINT "outbox_mirror_id_id_pk" PRIMARY KEY("mirror_id","id")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."partition_locks" (
	"table_id" integer NOT NULL,
	"expires_at" bigint NOT NULL,
	"partition" text NOT NULL,
	"token" text NOT NULL,
	CONSTRAINT "partition_locks_table_id_partition_pk" PRIMARY KEY("table_id","partition"),
	CONSTRAINT "partition_locks_token_unique" UNIQUE("token")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."rejected_rows" (
	"issued" bigint DEFAULT 0 NOT NULL,
	"rejected_at" bigint DEFAULT 0 NOT NULL,
	"mirror_id" integer NOT NULL,
	"document_id" text NOT NULL,
	"key" text NOT NULL,
	"reason" text NOT NULL,
	CONSTRAINT "rejected_rows_mirror_id_document_id_pk" PRIMARY KEY("mirror_id","document_id")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."rescans" (
	"table_id" integer PRIMARY KEY NOT NULL,
	"after" text
);
--> statement-breakpoint
CREATE TABLE "cellstore"."staged_changes" (
	"bytes_so_far" integer NOT NULL,
	"token" text NOT NULL,
	"key_hash" text NOT NULL,
	"record" text NOT NULL,
	CONSTRAINT "staged_changes_token_bytes_so_far_pk" PRIMARY KEY("token","bytes_so_far")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."streams" (
	"table_id" integer NOT NULL,
	"stream_id" integer NOT NULL,
	"head" bigint DEFAULT 0 NOT NULL,
	"head_at" bigint DEFAULT 0 NOT NULL,
	"trimmed" bigint DEFAULT 0 NOT NULL,
	"trimmed_at" bigint,
	CONSTRAINT "streams_table_id_stream_id_pk" PRIMARY KEY("table_id","stream_id")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."tables" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "cellstore"."tables_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"revision" integer NOT NULL,
	"layout" integer NOT NULL,
	"time_to_live" integer NOT NULL,
	"max_versions" integer NOT NULL,
	"max_version_offset" bigint NOT NULL,
	"created_at" bigint NOT NULL,
	"allow_update" boolean NOT NULL,
	"update_full_row" boolean NOT NULL,
	"locks_partitions" boolean DEFAULT false NOT NULL,
	"mirror_ids" integer[],
	"name" text NOT NULL,
	"structure" json NOT NULL,
	CONSTRAINT "tables_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "cellstore"."transfers" (
	"table_id" integer PRIMARY KEY NOT NULL,
	"seen_at" bigint NOT NULL,
	"lease" text NOT NULL,
	"state" text NOT NULL
);
--> statement-breakpoint
ALTER TABLE "cellstore"."checkpoints" ADD CONSTRAINT "checkpoints_table_id_tables_id_fk" FOREIGN KEY ("table_id") REFERENCES "cellstore"."tables"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "cellstore"."rejected_rows" ADD CONSTRAINT "rejected_rows_mirror_id_mirrors_id_fk" FOREIGN KEY ("mirror_id") REFERENCES "cellstore"."mirrors"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "cellstore"."rescans" ADD CONSTRAINT "rescans_table_id_tables_id_fk" FOREIGN KEY ("table_id") REFERENCES "cellstore"."tables"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "cellstore"."staged_changes" ADD CONSTRAINT "staged_changes_token_partition_locks_token_fk" FOREIGN KEY ("token") REFERENCES "cellstore"."partition_locks"("token") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "cellstore"."streams" ADD CONSTRAINT "streams_table_id_tables_id_fk" FOREIGN KEY ("table_id") REFERENCES "cellstore"."tables"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "cellstore"."transfers" ADD CONSTRAINT "transfers_table_id_tables_id_fk" FOREIGN KEY ("table_id") REFERENCES "cellstore"."tables"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "changes_by_position" ON "cellstore"."changes" USING btree ("table_id","stream_id","position","id");--> statement-breakpoint
CREATE INDEX "staged_changes_by_key" ON "cellstore"."staged_changes" USING btree ("token","key_hash");