export const HOUR = 3_600_000
export const DAY = 24 * HOUR

const SHOPS = ['lisbon', 'nairobi', 'osaka']
const PRODUCTS = [
  ['green tea', 8.5],
  ['cast iron teapot', 64],
  ['linen apron', 29.9],
  ['espresso cups', 18],
  ['olive wood spoon', 11.25],
  ['coffee grinder', 89],
  ['bread knife', 42.5],
] as const
const NOTES = ['gift wrap, please', 'leave at the front desk', 'call before delivery', 'birthday gift, no receipt', '']

export interface Sale {
  readonly shop: string
  readonly id: number
  readonly at: number
  readonly item: string
  readonly total: number
  readonly note: string | undefined
}

/** One day's sales, from 08:00 to 20:00. They are made up, and the same on every run. */
export function salesOn(midnight: number, day: number, count: number): Sale[] {
  return Array.from({ length: count }, (_, place) => {
    const id = 1000 + day * count + place
    const [item, price] = PRODUCTS[(id * 5) % PRODUCTS.length] as (typeof PRODUCTS)[number]
    return {
      shop: SHOPS[id % SHOPS.length] as string,
      id,
      at: midnight + 8 * HOUR + Math.floor((place * 12 * HOUR) / count),
      item,
      total: Math.round(price * (1 + (id % 4)) * 100) / 100,
      note: NOTES[(id * 3) % NOTES.length] || undefined,
    }
  })
}
