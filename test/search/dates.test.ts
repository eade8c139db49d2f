import { expect, test } from 'vitest'
import { checkDateFormat, toEpochMillis, toEpochNanos } from '../../src/model/search/dates.js'

test.each([
  ['iso', '2026-03-05 10:30:00', '2026-03-05T10:30Z'],
  ['iso', '2026-03-05 10:30:00+08', '2026-03-05T02:30Z'],
  ['iso', '2026-03-05T10:30:00+0530', '2026-03-05T05:00Z'],
  ['iso', '2026-03-05T10:30-05:30', '2026-03-05T16:00Z'],
  ['yyyy', '2026', '2026-01-01'],
  ['yyyy-MM', '2026-03', '2026-03-01'],
  ['yyyy-DDD', '2026-032', '2026-02-01'],
  ['yyyyMMddHH', '2026030510', '2026-03-05T10:00Z'],
  ['yyyyMMddHHmmssSSS', '20260305103015123', '2026-03-05T10:30:15.123Z'],
  ['yyyyMMddHHmmssSSSSSSX', '20260305103015123456+08', '2026-03-05T02:30:15.123Z'],
  ['yyyy-MM-dd HH:mm:ss.S', '2026-03-05 10:30:15.5', '2026-03-05T10:30:15.500Z'],
  ['yyyy-MM-dd HH:mm VV', '2026-03-05 10:30 +08:00', '2026-03-05T02:30Z'],
  ['yyyy/M/d[ H:mm]', '2026/3/5', '2026-03-05'],
])('%s reads %s', (format, text, instant) => {
  expect(toEpochMillis(toEpochNanos([checkDateFormat(format, 'a field')], text))).toBe(Date.parse(instant))
})

test.each([
  'yyyy-MM-dd hh:mm:ss',
  'yyyy-MM-dd HH:mm:SS',
  'yyyy-MM-dd HH:MM:ss',
  'yyyy-mm-dd',
  'yyyy-mm-dd HH:mm:ss',
  'yyyy-MM-DD',
])('%s, which would misread its dates, is refused', (format) => {
  expect(() => checkDateFormat(format, 'a field')).toThrow(/no date format/)
})
