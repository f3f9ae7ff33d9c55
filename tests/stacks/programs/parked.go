// Leaves goroutines waiting in several ways, beside some that have ended.
package main

import (
	"os"
	"runtime"
	"strings"
	"sync"
)

func receive(never chan int) {
	<-never
}

func lock(held *sync.Mutex) {
	held.Lock()
}

func read(pipe *os.File) {
	pipe.Read(make([]byte, 1))
}

// Go's own dump of all goroutines tells when they have come to rest.
func isAtRest() bool {
	buffer := make([]byte, 1<<16)
	dump := string(buffer[:runtime.Stack(buffer, true)])
	return strings.Count(dump, "\n\ngoroutine ") == 5 && !strings.Contains(dump, "[runnable") &&
		!strings.Contains(dump, "[syscall") && strings.Count(dump, "[running") == 1
}

func main() {
	var held sync.Mutex
	held.Lock()
	reader, writer, _ := os.Pipe()
	for i := 0; i < 3; i++ {
		go receive(make(chan int))
		go func() {}()
	}
	go lock(&held)
	go read(reader)
	runtime.GC()
	for !isAtRest() {
		runtime.Gosched()
	}
	os.Stdout.WriteString("MARK")
	writer.Close()
}
