import { defineConfig } from 'drizzle-kit'

export default defineConfig({
  dialect: 'postgresql',
  schema: './src/postgres/catalog/drizzle-kit.ts',
  out: './migrations',
})
