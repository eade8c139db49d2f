import type { Activity } from './activity.js'
import type { TableAdmin } from './catalog/admin.js'
import type { EngineContext } from './context.js'
import type { SearchMirror } from './mirror/mirror.js'
import type { Rows } from './rows/rows.js'

/** The untyped operations that every face calls. */
export interface Engine extends EngineContext {
  /** Work that closing the store must wait for. */
  readonly activity: Activity
  readonly admin: TableAdmin
  readonly rows: Rows
  readonly mirror: SearchMirror
}
