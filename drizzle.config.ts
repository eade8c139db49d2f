import { defineConfig } from 'drizzle-kit'

export default defineConfig({
  dialect: 'postgresql',
  schema: './src/postgres/catalog/default-schema.ts',
  out: './migrations',
})
