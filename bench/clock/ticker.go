// Waits ten minutes, with a tick each second.
package main

import (
	"fmt"
	"time"
)

func main() {
	ticker, done := time.NewTicker(time.Second), time.After(10*time.Minute)
	for ticks := 0; ; ticks++ {
		select {
		case <-ticker.C:
		case <-done:
			fmt.Println(ticks, "ticks")
			return
		}
	}
}
