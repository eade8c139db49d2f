export type { ElasticsearchOptions } from '../elasticsearch/client-config.js'
export type { DrainReport } from '../engine/mirror/mirror.js'
export type { SearchIndexCheck } from '../engine/mirror/soundness.js'
export type { RecordedError, SearchIndexStatus } from '../engine/mirror/status.js'
export type { JobName, JobReport, JobStatus } from './jobs.js'
export type {
  ListOptions,
  Misfit,
  RejectedRow,
  SearchIndexChanges,
  SearchIndexDescription,
  SearchIndexInfo,
  VerifyReport,
} from './search-store.js'
