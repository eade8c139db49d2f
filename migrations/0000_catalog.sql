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
CREATE TABLE "cellstore"."rescans" (
	"table_id" integer PRIMARY KEY NOT NULL,
	"after" text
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
ALTER TABLE "cellstore"."rescans" ADD CONSTRAINT "rescans_table_id_tables_id_fk" FOREIGN KEY ("table_id") REFERENCES "cellstore"."tables"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "changes_by_position" ON "cellstore"."changes" USING btree ("table_id","stream_id","position","id");