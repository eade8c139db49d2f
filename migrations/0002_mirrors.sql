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
	CONSTRAINT "mirrors_name_unique" UNIQUE("name")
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
ALTER TABLE "cellstore"."rejected_rows" ADD CONSTRAINT "rejected_rows_mirror_id_mirrors_id_fk" FOREIGN KEY ("mirror_id") REFERENCES "cellstore"."mirrors"("id") ON DELETE cascade ON UPDATE no action;