// Asks for I/O in each of Node's ways. A comment names the file whose place is that line.
'use strict';
const fs = require('fs');
const { pipeline } = require('stream/promises');
const { Readable } = require('stream');
const { promisify } = require('util');
const store = require('store');

async function save(name) {
  await fs.promises.writeFile(name, 'data'); // awaited.dat
}

const ways = [
  async function sync() {
    fs.writeFileSync('sync.dat', 'data'); // sync.dat
  },
  async function awaited() {
    await save('awaited.dat');
  },
  async function handle() {
    const file = await fs.promises.open('handle.dat', 'w');
    await file.write('data').catch(Boolean); // handle.dat
    await file.close();
  },
  async function closed() {
    const file = await fs.promises.open('closed.end', 'w');
    await file.close(); // closed.end
  },
  function callback() {
    return new Promise((resolve) => {
      fs.writeFile('callback.dat', 'data', () => resolve()); // callback.dat
    });
  },
  function read() {
    return new Promise((resolve) => {
      fs.readFile('read.dat', () => resolve()); // read.dat
    });
  },
  function then() {
    return fs.promises.writeFile('then.dat', 'data').then(() => 1); // then.dat
  },
  async function promisified() {
    await promisify(fs.writeFile)('promisified.dat', 'data'); // promisified.dat
  },
  async function all() {
    await Promise.all([1, fs.promises.appendFile('all.dat', 'data')]); // all.dat
  },
  async function piped() {
    await pipeline(Readable.from(['data']), fs.createWriteStream('piped.dat')); // piped.dat
  },
  async function iterated() {
    for await (const chunk of fs.createReadStream('iterated.dat')) chunk.at(0); // iterated.dat
  },
  function listened() {
    return new Promise((resolve) => {
      const stream = fs.createWriteStream('listened.dat');
      stream.end('data').on('error', Boolean).on('close', () => resolve()); // listened.dat
    });
  },
  async function library() {
    await store.put('library.dat'); // library.dat
  },
  async function resumed() {
    await store.putSync('resumed.dat'); // resumed.dat
  },
];

(async function main() {
  for (const way of ways) await way().catch(Boolean);
})();
