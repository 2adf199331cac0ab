/** A shorter list is quicker to read again than to look up. */
const LEAST_LENGTH = 12;

/** Remembers what `read` gives for a long list, such as a task's history, which must not change afterwards. */
export function memoized<Item, Value>(read: (list: readonly Item[]) => Value): (list: readonly Item[]) => Value {
  const known = new WeakMap<readonly Item[], Value>();
  return (list) => {
    if (list.length < LEAST_LENGTH) return read(list);
    let value = known.get(list);
    if (value === undefined) {
      value = read(list);
      known.set(list, value);
    }
    return value;
  };
}
