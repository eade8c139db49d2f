// The last release that loads on Node 20 ships no types.
declare module 'fs-native-extensions' {
  /** Takes an exclusive lock on an open file, or returns false if someone holds one. */
  export function tryLock(fd: number): boolean
}
