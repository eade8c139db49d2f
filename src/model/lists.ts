/** Up to this length, a search through the list beats making a set of it. */
const SHORT_LIST = 16

const sets = new WeakMap<readonly unknown[], ReadonlySet<unknown>>()

/** `list.includes(item)` in constant time, for a list that never changes and is asked about again and again. */
export function includes<T>(list: readonly T[], item: T): boolean {
  if (list.length <= SHORT_LIST) return list.includes(item)
  let set = sets.get(list)
  if (!set) {
    set = new Set(list)
    sets.set(list, set)
  }
  return set.has(item)
}
