CREATE TABLE "cellstore"."staged_changes" (
	"bytes_so_far" integer NOT NULL,
	"token" text NOT NULL,
	"key_hash" text NOT NULL,
	"record" text NOT NULL,
	CONSTRAINT "staged_changes_token_bytes_so_far_pk" PRIMARY KEY("token","bytes_so_far")
);
--> statement-breakpoint
ALTER TABLE "cellstore"."staged_changes" ADD CONSTRAINT "staged_changes_token_partition_locks_token_fk" FOREIGN KEY ("token") REFERENCES "cellstore"."partition_locks"("token") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "staged_changes_by_key" ON "cellstore"."staged_changes" USING btree ("token","key_hash");