CREATE TABLE "cellstore"."checkpoints" (
	"table_id" integer NOT NULL,
	"position" bigint NOT NULL,
	"saved_at" bigint NOT NULL,
	"name" text NOT NULL,
	"stream" text NOT NULL,
	CONSTRAINT "checkpoints_table_id_name_pk" PRIMARY KEY("table_id","name")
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
ALTER TABLE "cellstore"."checkpoints" ADD CONSTRAINT "checkpoints_table_id_tables_id_fk" FOREIGN KEY ("table_id") REFERENCES "cellstore"."tables"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "cellstore"."streams" ADD CONSTRAINT "streams_table_id_tables_id_fk" FOREIGN KEY ("table_id") REFERENCES "cellstore"."tables"("id") ON DELETE cascade ON UPDATE no action;