import { expect, onTestFinished, test } from 'vitest'
import { LIMITS } from '../../src/model/limits.js'
import { SEARCH_LIMITS } from '../../src/model/search/limits.js'
import { dropEngineIndexes, elasticsearch } from '../support/search.js'
import { dropSchemas, postgres, server, uniqueName } from '../support/stores.js'
import { runCapped } from './run-capped.js'

const TIME_CAP_MS = 120_000

test.for([
  ['rows', Object.keys(LIMITS)],
  ['search', Object.keys(SEARCH_LIMITS).map((name) => `search.${name}`)],
] as const)(
  'each limit on %s can be reached and cannot be passed, in a small heap',
  { timeout: 2 * TIME_CAP_MS },
  async ([group, names], { skip }) => {
    if (!postgres || (group === 'search' && !elasticsearch)) return skip()
    const schema = uniqueName('test')
    onTestFinished(async () => void (await Promise.all([dropSchemas(schema), dropEngineIndexes(schema)])))
    const findings = await runCapped({ ...server, group, postgres, elasticsearch, schema }, TIME_CAP_MS)
    expect(findings.flatMap(({ name, problems }) => problems.map((problem) => `${name}: ${problem}`))).toEqual([])
    expect(findings.map(({ name }) => name)).toEqual(expect.arrayContaining(names))
  },
)
