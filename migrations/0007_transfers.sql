CREATE TABLE "cellstore"."transfers" (
	"table_id" integer PRIMARY KEY NOT NULL,
	"seen_at" bigint NOT NULL,
	"lease" text NOT NULL,
	"state" text NOT NULL
);
--> statement-breakpoint
ALTER TABLE "cellstore"."transfers" ADD CONSTRAINT "transfers_table_id_tables_id_fk" FOREIGN KEY ("table_id") REFERENCES "cellstore"."tables"("id") ON DELETE cascade ON UPDATE no action;