// The part of frames.js that is an ES module. The space in its name is escaped in its URL.
export async function save(mark) {
  await null;
  mark();
}
