// Usage: bench-go WORK COUNT THREADS
//
// The Go side of each comparison. With the work "echo", COUNT is the number of connections.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
)

func must(ok bool) {
	if !ok {
		panic("a result was wrong")
	}
}

func number(text string) int {
	value, err := strconv.Atoi(text)
	must(err == nil)
	return value
}

func main() {
	work, count := os.Args[1], number(os.Args[2])
	runtime.GOMAXPROCS(number(os.Args[3]))
	if work == "echo" {
		serveEcho(count)
		return
	}
	works := map[string]func(int) float64{
		"yield": yield, "spawn": spawn, "channel": channel, "deadline": deadline,
		"cancel": cancel, "memory": memory, "lateness": lateness, "locked": lockedChannel,
	}
	fmt.Printf("{\"value\": %f}\n", works[work](count))
}
