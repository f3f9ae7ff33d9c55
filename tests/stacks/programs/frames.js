// Writes "MARK" and the stack that V8 itself sees, from many kinds of code. The argument says which.
'use strict';
const assert = require('assert');
const fs = require('fs');
const vm = require('vm');
const { fileURLToPath } = require('url');
const { Worker, isMainThread } = require('worker_threads');

Error.stackTraceLimit = Infinity;

function describe(site) {
  const name = site.getFileName();
  const file = name.startsWith('file:') ? fileURLToPath(name) : name;
  const label = file.startsWith('node:') ? '' : site.getFunctionName() || '<anonymous>';
  return `${file}:${site.getLineNumber()} ${label}\n`;
}

function trace() {
  Error.prepareStackTrace = (_, sites) => sites;
  const sites = new Error().stack.slice(1);
  Error.prepareStackTrace = undefined;
  return sites.filter((site) => site.getFileName()).map(describe).join('');
}

let before = () => {};

function mark() {
  before();
  fs.writeSync(1, 'MARK' + trace());
}

class Journal {
  constructor() {
    mark();
  }
  static open() {
    return new Journal();
  }
  *entries() {
    yield 1;
    mark();
  }
}

function größe𝒳() {
  mark();
}

async function inner() {
  await null;
  mark();
}

async function outer() {
  await inner();
}

// These small functions are inlined into one another.
function leaf(now) {
  if (now) mark();
  return 1;
}
function middle(now) {
  return 1 +
    leaf(now);
}
function top(first, second) {
  const sum = middle(first);
  return sum +
    middle(second);
}

// It takes --allow-natives-syntax, which the rest does without.
const native = (call, argument) => new Function('f', `return %${call}(f)`)(argument);

function compiled(compile, tier) {
  for (const each of [leaf, middle, top]) native('PrepareFunctionForOptimization', each);
  native('NeverOptimizeFunction', mark);
  top(true, true);
  native(compile, top);
  top(false, false);
  assert(process.version < 'v20' || native(`ActiveTierIs${tier}`, top));
  top(true, true);
  // The code is thrown away while it is on the stack.
  before = () => native('DeoptimizeFunction', top);
  top(true, false);
}

const ways = {
  async shapes() {
    mark();
    [...Journal.open().entries()];
    [1].forEach(function each() { größe𝒳(); });
    [2, 1].sort(() => { mark(); return 0; });
    JSON.stringify({ toJSON() { mark(); } });
    const many = Array.from({ length: 300 }, (_, i) => `let v${i} = () => v${i};\r\n`).join('');
    vm.runInThisContext(`(function wide(f) {${many}\u2028f();\n})`,
                        { filename: 'made.js', lineOffset: 10 })(mark);
    await outer();
    await (await import('./frames module.mjs')).save(mark);
    setTimeout(function later() { mark(); });
  },
  sparkplug() {
    const many = Array.from({ length: 300 }, (_, i) => `let v${i} = ${i * 1000} + g;\n`).join('');
    const wide = vm.runInThisContext(`(function wide(f, g) {${many}f();\nf();\n})`, 'made.js');
    native('CompileBaseline', wide);
    wide(mark, 1);
    compiled('CompileBaseline', 'Sparkplug');
  },
  maglev: () => compiled('OptimizeMaglevOnNextCall', 'Maglev'),
  turbofan: () => compiled('OptimizeFunctionOnNextCall', 'Turbofan'),
  // V8 moves up the tiers by itself, and swaps the code under the running loop.
  hot() {
    for (let i = 0; i < 4e6; i++)
      top(i % 200000 === 0, false);
  },
  worker: () => (isMainThread ? new Worker(__filename, { argv: ['worker'] }) : mark()),
  unasked() {
    fs.writeSync(1, 'MARK');
  },
  deep(depth = 600) {
    if (depth > 0) ways.deep(depth - 1);
    else mark();
  },
};

ways[process.argv[2]]();
