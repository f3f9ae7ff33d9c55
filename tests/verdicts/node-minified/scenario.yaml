# needs: command -v node
name: node-minified
description: >-
  An uncaught exception is a crash however long its source line is. Past about a thousand columns,
  as in any minified bundle, Node prints no caret under the line. Writing to /dev/full shows it.
files: [main.js, minify.js]
build: node minify.js main.js > bundle.js
run: [node, bundle.js]
faults:
  - inject: ENOSPC
    path: out.txt
expect:
  outcome: crash
  stderr: ENOSPC
