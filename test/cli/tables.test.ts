import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { DAY, postgres, uniqueName } from '../support/stores.js'
import { start, useCli } from './support.js'

const { cellstore, ok, json, file, folder, env } = useCli()
const KEY = '--pk [{"c":"id","t":"integer"}]'

async function create(flags = '') {
  const name = uniqueName()
  await ok(`create -t ${name} ${KEY} ${flags}`)
  return name
}

/** A table of three versions whose row 1 is three days old, and whose row 2 has two versions from today. */
async function withData() {
  const name = await create('--version 3 --version-offset 30d')
  const now = Date.now()
  await ok(`put -t ${name} --pk [1] --attr [{"c":"a","v":"old","ts":${now - 3 * DAY}}]`)
  await ok(`put -t ${name} --pk [2] --attr [{"c":"a","v":"x","ts":${now - 1}},{"c":"a","v":"y","ts":${now}}]`)
  return name
}

const optionsOf = async (name: string) => (await json(`desc -t ${name}`)).options

describe.skipIf(!postgres)('tables', () => {
  test("takes the Tablestore CLI's commands as they are typed", async () => {
    const key = '[{"c":"shop","t":"string"},{"c":"id","t":"integer","opt":"auto"}]'
    await ok(`create -t mytable -p ${key} --ttl 864000 --version 3 --read_cu 0 --write_cu 0 -m widecolumn`)
    expect(JSON.parse(await ok('desc -t mytable --print_format json'))).toEqual({
      Name: 'mytable',
      Meta: {
        Pk: [
          { C: 'shop', T: 'string', Opt: 'none' },
          { C: 'id', T: 'integer', Opt: 'auto' },
        ],
      },
      Option: { TTL: 864000, Version: 3 },
      CU: { Read: 0, Write: 0 },
    })
    await ok('put -t mytable --pk ["s1",null] --attr [{"c":"a","v":"fresh"}]')

    await ok('alter -t mytable --ttl 86400 --version 1')
    expect(await optionsOf('mytable')).toMatchObject({ timeToLive: 86400, maxVersions: 1 })
    await ok('alter -t mytable --ttl -1')
    expect(await ok('list')).toMatch(/^mytable +shop string, id integer auto +for ever +1$/m)
    expect(await ok('desc -t mytable')).toMatch(/^Size +1 row, /m)
    await ok('drop -t mytable -y')
    expect((await cellstore('desc -t mytable')).code).toBe(3)
  })

  test('sets every option, and create -i makes the same table from what desc -o wrote', async () => {
    const name = await create(
      '--ttl 2d --version 2 --version_offset 5m --allow-update false --update-full-row TRUE --stream 12h --stream-old-values true --columns [{"c":"at","t":"timestamp"}]',
    )
    const options = {
      timeToLive: 172800,
      maxVersions: 2,
      maxVersionOffset: 300,
      allowUpdate: false,
      updateFullRow: true,
    }
    const columns = [{ name: 'at', type: 'integer', format: 'timestamp' }]
    expect(await json(`desc -t ${name}`)).toMatchObject({
      options,
      columns,
      stream: { retention: 43200, oldValues: true },
    })

    await ok(`desc -t ${name} -o ${folder}/table.json`)
    // As Notepad saves it.
    const saved = file(
      'saved.json',
      `\ufeff${JSON.stringify(JSON.parse(readFileSync(`${folder}/table.json`, 'utf8')), null, 2).replaceAll('\n', '\r\n')}`,
    )
    const copy = await json(`create -t ${name}_copy -i ${saved} --version 5`)
    expect(copy).toMatchObject({ options: { ...options, maxVersions: 5 }, columns })

    const more = await json(`alter -t ${name} --columns [{"c":"at","t":"timestamp"},{"c":"n","t":"double"}]`)
    expect(more.columns).toEqual([...columns, { name: 'n', type: 'double' }])
    expect((await cellstore(`alter -t ${name} --columns [{"c":"n","t":"string"}]`)).code).toBe(2)
  })

  test('without a terminal, a change that hides data shows how much and needs --yes', async () => {
    const name = await withData()
    const refused = await cellstore(`alter -t ${name} --ttl 86400 --version 1`)
    expect(refused).toMatchObject({ code: 5, stdout: '' })
    expect(refused.stderr).toMatch(/1 of 2 rows and 2 of 3 cell versions become unreadable.*add --yes/s)
    expect(await optionsOf(name)).toMatchObject({ timeToLive: -1, maxVersions: 3 })

    await ok(`alter -t ${name} --ttl 86400 --version 1 --yes`)
    expect((await cellstore(`scan -t ${name} --json`)).lines()).toEqual([{ id: 2, a: 'y' }])
  })

  test('at a terminal it asks, and only a yes goes ahead', async () => {
    const name = await withData()
    for (const answer of ['n\n', '\n', 'yep\n']) {
      const { code, stderr } = await cellstore(`alter -t ${name} --version 1`, answer)
      expect([code, stderr]).toEqual([5, expect.stringContaining('Go ahead? [y/N]')])
    }
    const unanswered = start(`drop -t ${name}`, env, '')
    await expect.poll(() => unanswered.output.stderr, { timeout: 30_000 }).toMatch(/with 2 rows\.\nGo ahead/)
    expect((await unanswered.stop()).code).toBe(130)
    expect(await optionsOf(name)).toMatchObject({ maxVersions: 3 })

    expect((await cellstore(`alter -t ${name} --version 1`, 'Y\n')).code).toBe(0)
    expect(await optionsOf(name)).toMatchObject({ maxVersions: 1 })
  })

  test('asks before it drops a table, or shortens a stream', async () => {
    const name = await create('--stream 2d')
    for (const line of [`drop -t ${name}`, `alter -t ${name} --stream off`, `alter -t ${name} --stream 1d`])
      expect((await cellstore(line)).code, line).toBe(5)
    expect((await cellstore(`drop -t other -t ${name} -y`)).stderr).toContain('give --table once')
    expect((await json(`alter -t ${name} --stream 3d`)).stream.retention).toBe(259200)
    expect(await json(`alter -t ${name} --stream off -y`)).not.toHaveProperty('stream')
  })

  test('a mistake gets one message that names it, an exit code and no stack trace', async () => {
    const name = await create()
    const cases = [
      [`create -t ${name} ${KEY}`, 1, 'TABLE_EXISTS'],
      ['create -t x', 2, '--pk'],
      ["create -t x --pk [{'c':'id'}]", 2, '--pk is not valid JSON: see line 1, column 3'],
      ['create -t x --pk [{"c":"id","t":"double"}]', 2, 'must be a string, an integer or binary'],
      ['create -t x --pk [{"c":"id","type":"string"}]', 2, "Unknown property 'type'"],
      [`create -t x ${KEY} -m timeseries`, 2, 'widecolumn'],
      [`create -t x -i ${folder}/none.json`, 2, 'Cannot read'],
      [`create -t x -i ${file('utf16.json', Buffer.from('\ufeff{}', 'utf16le'))}`, 2, 'Save it as UTF-8'],
      [`alter -t ${name}`, 2, 'Give something to change'],
      [`alter -t ${name} --ttl 60`, 2, 'from 86400'],
      [`alter -t ${name} --ttl 1.5d`, 2, 'as in 30d'],
      [`alter -t ${name} --allow-update no`, 2, 'true or false'],
      [`alter -t ${name} --tll 86400`, 2, 'Did you mean --ttl?'],
      ['list --timeout 0', 2, 'from one second'],
      ['alter -t missing --ttl 86400', 3, 'TABLE_NOT_FOUND'],
    ] as const
    for (const [line, code, words] of cases) {
      const result = await cellstore(line)
      expect([result.code, result.stdout, result.stderr], line).toEqual([code, '', expect.stringContaining(words)])
      expect(result.stderr).not.toMatch(/^\s+at /m)
    }
    expect(JSON.parse((await cellstore('--json desc -t missing')).stderr).error).toMatchObject({
      code: 'TABLE_NOT_FOUND',
      retryable: false,
      details: { table: 'missing' },
    })
  })
})
