import { showNumber } from './format.js'
import type { Terminal } from './terminal.js'

/** Tells how far work has come. Without a total there is only a count. `detail` stands in place of the counts. */
export type ReportProgress = (done: number, total?: number, detail?: string) => void

/** Work that ends sooner than this shows no bar. */
const DELAY_MS = 400
const BAR_WIDTH = 24

/** Runs `work` with a bar on the terminal, if there is one, and takes the bar away afterwards. */
export async function withProgress<T>(
  stream: Terminal['stderr'],
  label: string,
  work: (report: ReportProgress) => Promise<T>,
): Promise<T> {
  if (!stream.isTTY) return work(() => {})
  const { Format, SingleBar } = (await import('cli-progress')).default
  let state: Parameters<ReportProgress> | undefined
  const bar = new SingleBar({
    stream,
    clearOnComplete: true,
    // Cuts long lines itself, and so leaves no setting of the terminal to restore after a kill.
    linewrap: true,
    barsize: BAR_WIDTH,
    format(options, { startTime }) {
      const [done, total, detail] = state ?? []
      const share = total ? Math.min(1, (done as number) / total) : undefined
      const drawn = share !== undefined && `[${Format.BarFormat(share, options)}] ${Math.floor(share * 100)}%`
      const counts = [done, total].flatMap((amount) => (amount === undefined ? [] : showNumber(amount))).join(' of ')
      const elapsed = `${Math.round((Date.now() - startTime + DELAY_MS) / 1000)} s`
      return [label, drawn, detail ?? counts, elapsed].filter(Boolean).join('  ')
    },
  })
  const timer = setTimeout(() => bar.start(1, 0), DELAY_MS)
  try {
    return await work((...reported) => {
      state = reported
    })
  } finally {
    clearTimeout(timer)
    bar.stop()
  }
}
