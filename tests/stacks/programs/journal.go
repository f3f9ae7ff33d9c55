// Writes through Go's standard library. The mark holds the line of the call.
package main

import (
	"fmt"
	"runtime"
)

func line() int {
	_, _, number, _ := runtime.Caller(1)
	return number
}

//go:noinline
func save() {
	fmt.Printf("MARK%d", line())
}

func main() {
	save()
}
