// Makes two HTTP requests at once, to a listener of its own that never answers. The method of each
// is a mark that holds its line.
package main

import (
	"fmt"
	"net"
	"net/http"
	"runtime"
)

func request(address string) *http.Request {
	_, _, line, _ := runtime.Caller(1)
	made, _ := http.NewRequest(fmt.Sprintf("MARK%d", line), "http://"+address, nil)
	return made
}

func other(address string) {
	http.DefaultClient.Do(request(address))
}

func main() {
	// With one processor, a goroutine has parked by the time that its worker runs.
	runtime.GOMAXPROCS(1)
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	defer listener.Close()
	go other(listener.Addr().String())
	http.DefaultClient.Do(request(listener.Addr().String()))
}
