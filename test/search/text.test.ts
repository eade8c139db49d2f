import { describe, expect, test } from 'vitest'
import { toDocument } from '../../src/elasticsearch/document.js'
import { col, defineTable } from '../../src/index.js'
import { elasticsearch } from '../support/search.js'
import { useIndexed } from './support.js'

const text = (analyzer) => ({ type: 'text', source: 'body', analyzer })
const texts = defineTable('texts', {
  key: { id: col.integer() },
  columns: { body: col.string() },
  searchIndexes: {
    main: {
      fields: { body: 'text' },
      virtual: {
        whole: { type: 'keyword', source: 'body' },
        exact: text({ type: 'single_word', caseSensitive: true, delimitWord: true }),
        spaced: text('split'),
        piped: text({ type: 'split', delimiter: '|' }),
        min: text('min_word'),
        max: text('max_word'),
        fuzzy: text('fuzzy'),
        pairs: text({ type: 'fuzzy', minChars: 2, maxChars: 2 }),
      },
    },
  },
})
const SYNTAX = [
  'a*c',
  'a?c',
  'a\\c',
  'a\\*c',
  '"a" OR c',
  '{"match_all":{}}',
  '.*',
  'a\u0000c',
  '_first',
  '{{a}}',
  'abc',
]
const LONG = `${'Far away words. '.repeat(10)}The first needle. ${'Other words here. '.repeat(10)}A needle and a needle.`
const bodies = [
  '杭州西湖的菊花茶很有名',
  '秋天最适合饮用的几种花茶',
  '湖西有一片野生菊花',
  '上海自来水来自海上',
  '杭州|西湖 断桥|iPhone6手机',
  'e-mail a.b_c <script>alert("x")</script> & more',
  LONG,
  `${'字'.repeat(1022)}尾巴以后`,
  '𠮷野家😀 İstanbul ΟΔΟΣ',
  ...SYNTAX,
]

describe.skipIf(!elasticsearch)('text', () => {
  const on = useIndexed(
    texts,
    bodies.map((body, id) => ({ id, body })),
  )
  const highlight = async (field, test, settings = true) => {
    const { hits } = await on.repo.search('main', { where: { [field]: test }, highlight: { [field]: settings } })
    return hits.map(({ highlights }) => highlights[field])
  }

  test.each([
    ['single_word', 'body', { match: '湖' }, [0, 2, 4]],
    ['single_word', 'body', { match: '西湖', operator: 'and' }, [0, 2, 4]],
    ['single_word', 'body', { phrase: '西湖' }, [0, 4]],
    ['single_word', 'body', { match: 'IPHONE6' }, [4]],
    ['single_word', 'body', { match: 'iphone' }, []],
    ['single_word', 'body', { phrase: 'mail a b c' }, [5]],
    ['single_word', 'body', { match: '𠮷' }, [8]],
    ['single_word', 'body', { prefix: 'İst' }, [8]],
    ['single_word', 'exact', { match: 'iPhone' }, [4]],
    ['single_word', 'exact', { match: 'iphone' }, []],
    ['single_word', 'exact', { phrase: '6手' }, [4]],
    ['split', 'spaced', { match: '杭州|西湖' }, [4]],
    ['split', 'spaced', { match: '杭州' }, []],
    ['split', 'piped', { match: '杭州' }, [4]],
    ['split', 'piped', { match: '西湖 断桥' }, [4]],
    ['split', 'piped', { match: '西湖' }, []],
    ['split', 'piped', { match: 'iphone6手机' }, [4]],
    ['min_word', 'min', { match: '西湖' }, [0, 4]],
    ['min_word', 'min', { match: '湖' }, []],
    ['min_word', 'min', { match: '花茶' }, [1]],
    ['min_word', 'min', { match: '菊花茶' }, [0]],
    ['min_word', 'min', { phrase: '杭州西湖' }, [0, 4]],
    ['min_word', 'min', { phrase: '西湖杭州' }, []],
    ['min_word', 'min', { match: 'IPHONE6' }, [4]],
    ['max_word', 'max', { match: '花茶' }, [0, 1]],
    ['max_word', 'max', { match: '菊花' }, [0, 2]],
    ['max_word', 'max', { match: '菊花茶' }, [0, 1, 2]],
    ['max_word', 'max', { match: '饮用花茶', operator: 'and' }, [1]],
    ['max_word', 'max', { match: '湖' }, []],
    ['max_word', 'max', { phrase: '野生菊花' }, [2]],
    ['fuzzy', 'fuzzy', { contains: '湖的菊' }, [0]],
    ['fuzzy', 'fuzzy', { contains: '天最适合饮用的几种花' }, [1]],
    ['fuzzy', 'fuzzy', { contains: 'PHONE6手' }, [4]],
    ['fuzzy', 'fuzzy', { contains: '湖 断桥|i' }, [4]],
    ['fuzzy', 'fuzzy', { contains: '海自水' }, []],
    ['fuzzy', 'fuzzy', { contains: '😀' }, [8]],
    ['fuzzy', 'fuzzy', { contains: '尾巴' }, [7]],
    ['fuzzy', 'fuzzy', { contains: '巴以' }, []],
    ['fuzzy', 'fuzzy', { match: '来水 hone' }, [3, 4]],
    ['fuzzy', 'fuzzy', { match: '最适合饮用的几种花茶 来水' }, [1, 3]],
    ['fuzzy', 'fuzzy', { match: '最适合饮用的几种花茶 来水', operator: 'and' }, []],
    ['fuzzy', 'pairs', { match: '来水' }, [3]],
    ['fuzzy', 'pairs', { match: 'IPHONE 西湖 花茶', minimumShouldMatch: 2 }, [0, 4]],
    ['fuzzy', 'pairs', { match: '水' }, []],
  ])('%s (%s): %j', async (_, field, test, ids) => {
    expect(await on.find({ [field]: test })).toEqual(ids)
  })

  test('max_word counts a word each time that it occurs, also within another', async () => {
    const [field] = texts.schema.searchIndexes[0].layout.fields.filter(({ name }) => name === 'max')
    const row = { key: [1n], revision: '1', version: 1, cells: [{ column: 'body', version: 1, value: '菊花茶是花茶' }] }
    const { source } = toDocument({ fields: [field] }, texts.schema.key, row)
    expect(JSON.parse(source).f_max).toEqual(['菊花茶 是 花茶', '菊花', '花茶'])
  })

  test.each(SYNTAX)('%j is text, not syntax', async (given) => {
    const those = (passes) => bodies.flatMap((body, id) => (passes(body) ? id : []))
    const found = await Promise.all([
      on.find({ whole: given }),
      on.find({ whole: { prefix: given } }),
      on.find({ whole: { suffix: given } }),
      on.find({ whole: { contains: given } }),
      on.find({ fuzzy: { contains: given } }),
      on.find({ piped: { match: given } }),
    ])
    expect(found).toEqual([
      those((body) => body === given),
      those((body) => body.startsWith(given)),
      those((body) => body.endsWith(given)),
      those((body) => body.includes(given)),
      those((body) => body.includes(given)),
      those((body) => body === given),
    ])
  })

  test('only a wildcard has syntax, and a backslash turns it off', async () => {
    const find = async (wildcard) => (await on.find({ whole: { wildcard } })).map((id) => bodies[id])
    expect(await find('a?c')).toEqual(['a*c', 'a?c', 'a\\c', 'a\u0000c', 'abc'])
    expect(await find('a\\?c')).toEqual(['a?c'])
    expect(await find('a\\\\*')).toEqual(['a\\c', 'a\\*c'])
  })

  test.each([
    ['body', { phrase: '西湖的' }, '杭州<em>西湖的</em>菊花茶很有名'],
    ['piped', { match: '杭州' }, '<em>杭州</em>|西湖 断桥|iPhone6手机'],
    ['min', { match: '自来水' }, '上海<em>自来水</em>来自海上'],
    ['max', { match: '花茶' }, '杭州西湖的菊<em>花茶</em>很有名'],
    ['fuzzy', { contains: 'phone6手' }, '杭州|西湖 断桥|i<em>Phone6手</em>机'],
    ['body', { wildcard: 'i?ho*' }, '杭州|西湖 断桥|<em>iPhone6</em>手机'],
    ['body', { match: 'istanbul οδοσ' }, '𠮷野家😀 <em>İstanbul</em> <em>ΟΔΟΣ</em>'],
  ])('highlights %s %j', async (field, test, fragment) => {
    expect((await highlight(field, test))[0]).toEqual([fragment])
  })

  test('a highlight is safe HTML, unless plain text is asked for', async () => {
    expect(await highlight('body', { match: 'alert' })).toEqual([
      ['e-mail a.b_c &lt;script&gt;<em>alert</em>(&quot;x&quot;)&lt;&#x2F;script&gt; &amp; more'],
    ])
    expect(await highlight('body', { match: 'alert' }, { encoder: 'plain', preTag: '[', postTag: ']' })).toEqual([
      ['e-mail a.b_c <script>[alert]("x")</script> & more'],
    ])
  })

  test('fragments come by position or by score, as many and as long as asked', async () => {
    const fragments = async (settings) => (await highlight('body', { match: 'needle' }, settings))[0]
    const [first, second] = ['The first <em>needle</em>. Other', 'here. A <em>needle</em> and a <em>needle</em>']
    expect(await fragments({ fragmentSize: 30 })).toEqual([first, second])
    expect(await fragments({ fragmentSize: 30, order: 'score' })).toEqual([second, first])
    expect(await fragments({ fragmentSize: 30, fragments: 1 })).toEqual([second])
    expect(await fragments({ fragments: 0 })).toEqual([LONG.replaceAll('needle', '<em>needle</em>')])
  })
})
