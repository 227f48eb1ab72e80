package main

import (
	"context"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"
)

func eachSince(start time.Time, count int) float64 {
	return float64(time.Since(start).Nanoseconds()) / float64(count)
}

func yield(count int) float64 {
	half := func() {
		for index := 0; index < count/2; index++ {
			runtime.Gosched()
		}
	}
	start := time.Now()
	done := make(chan struct{})
	go func() {
		half()
		close(done)
	}()
	half()
	<-done
	return eachSince(start, count)
}

func spawn(count int) float64 {
	var group sync.WaitGroup
	total := 0
	addOne := func() {
		total++
		group.Done()
	}
	start := time.Now()
	const batch = 100
	for done := 0; done < count; done += batch {
		group.Add(batch)
		for index := 0; index < batch; index++ {
			go addOne()
		}
		group.Wait()
	}
	must(total == count)
	return eachSince(start, count)
}

func channel(count int) float64 {
	return roundTrips(count, func() {})
}

// Left alone, Go runs both ends on one thread, however many it has. This keeps them apart.
func lockedChannel(count int) float64 {
	return roundTrips(count, runtime.LockOSThread)
}

func roundTrips(count int, prepare func()) float64 {
	there, back := make(chan int), make(chan int)
	prepare()
	start := time.Now()
	go func() {
		prepare()
		for index := 0; index < count; index++ {
			back <- <-there + 1
		}
	}()
	item := 0
	for index := 0; index < count; index++ {
		there <- item
		item = <-back
	}
	must(item == count)
	return eachSince(start, count)
}

func deadline(count int) float64 {
	start := time.Now()
	for index := 0; index < count; index++ {
		_, stop := context.WithTimeout(context.Background(), 30*time.Second)
		stop()
	}
	return eachSince(start, count)
}

// parkMany returns the function that cancels and joins the goroutines.
func parkMany(count int) func() {
	scope, stop := context.WithCancel(context.Background())
	var parked, ended sync.WaitGroup
	parked.Add(count)
	ended.Add(count)
	for index := 0; index < count; index++ {
		go func() {
			parked.Done()
			<-scope.Done()
			ended.Done()
		}()
	}
	parked.Wait()
	return func() {
		stop()
		ended.Wait()
	}
}

func cancel(count int) float64 {
	cancelAndJoin := parkMany(count)
	runtime.GC() // or one that the spawning set off would be charged to the cancel
	start := time.Now()
	cancelAndJoin()
	return eachSince(start, count)
}

func residentBytes() int {
	text, err := os.ReadFile("/proc/self/smaps_rollup")
	must(err == nil)
	_, rest, _ := strings.Cut(string(text), "Rss:")
	return number(strings.Fields(rest)[0]) * 1024
}

func memory(count int) float64 {
	before := residentBytes()
	defer parkMany(count)()
	return float64(residentBytes()-before) / float64(count)
}
