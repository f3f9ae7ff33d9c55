// Writes marks that hold the stack as Go itself sees it, or one from inside the standard library.
package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"runtime"
	"sort"
)

func trace() string {
	addresses := make([]uintptr, 64)
	calls := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)])
	text := "MARK"
	for more := true; more; {
		var call runtime.Frame
		call, more = calls.Next()
		text += fmt.Sprintf("%s:%d %s\n", call.File, call.Line, call.Function)
	}
	return text
}

//go:noinline
func mark() {
	os.Stdout.WriteString(trace())
}

func inner() {
	mark()
}

func outer() {
	inner()
}

func export() {
	csv.NewWriter(os.Stdout).WriteAll([][]string{{"MARK"}})
}

func main() {
	if len(os.Args) > 1 {
		export()
		return
	}
	outer()
	sort.Search(1, func(int) bool {
		outer()
		return true
	})
}
