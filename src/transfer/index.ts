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
