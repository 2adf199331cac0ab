export function createItem(words) {
  const at = words.indexOf("--due");
  if (at < 0) return { title: words.join(" "), done: false };
  return { title: words.toSpliced(at, 2).join(" "), done: false, due: words[at + 1] };
}

export function describe(item) {
  const text = item.due ? `${item.title} (due ${item.due})` : item.title;
  return item.done ? `[x] ${text}` : text;
}
