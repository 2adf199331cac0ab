export function createItem(words) {
  return { title: words.join(" "), done: false };
}

export function describe(item) {
  return item.done ? `[x] ${item.title}` : item.title;
}
