// Waits ten minutes, with a tick each second.
let ticks = 0;
const ticker = setInterval(() => ticks++, 1000);
setTimeout(() => {
  clearInterval(ticker);
  console.log(`${ticks} ticks`);
}, 600_000);
