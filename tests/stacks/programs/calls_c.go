// Writes a mark from C, on the stack that Go lends it.
package main

// #include <unistd.h>
// static long emit(void) { return write(1, "MARK", 4); }
import "C"

func save() {
	C.emit()
}

func main() {
	save()
}
