export { type ExportResult, exportFile } from './files/export-file.js'
export { type ImportResult, importFile } from './files/import-file.js'
export {
  EXPORT_FORMATS,
  type ExportFormat,
  type ExportOptions,
  type ExportProgress,
  FILE_COLUMN_TYPES,
  type FileColumnType,
  IMPORT_FORMATS,
  type ImportFormat,
  type ImportOptions,
  type ImportProgress,
  type Reject,
} from './files/options.js'
export { type CopyCounts, type CopyOptions, type CopyProgress, type CopyResult, copyTables } from './live/copy.js'
export { type CutoverOptions, type CutoverResult, cutOver } from './live/cutover.js'
export { type FollowOptions, type FollowProgress, followTables } from './live/follow.js'
export type { MigrationOptions, RefusedRow, TablestoreConfig } from './live/options.js'
export { type CopyPlan, type PlanOptions, planCopy, type TablePlan } from './live/plan.js'
export {
  type Difference,
  type VerifiedTable,
  type VerifyOptions,
  type VerifyProgress,
  type VerifyResult,
  verifyTables,
} from './live/verify.js'
