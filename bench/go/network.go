package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sort"
	"sync"
	"time"
)

func listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err == nil)
	return listener
}

func echo(connection net.Conn) {
	defer connection.Close()
	buffer := make([]byte, 1024)
	for connection.SetReadDeadline(time.Now().Add(30*time.Second)) == nil {
		count, err := connection.Read(buffer)
		if err == nil {
			_, err = connection.Write(buffer[:count])
		}
		if err != nil {
			return
		}
	}
}

func serveEcho(connections int) {
	listener := listen()
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	var group sync.WaitGroup
	group.Add(connections)
	for index := 0; index < connections; index++ {
		connection, err := listener.Accept()
		must(err == nil)
		go func() {
			defer group.Done()
			echo(connection)
		}()
	}
	group.Wait()
}

func lateness(count int) float64 {
	listener := listen()
	defer listener.Close()
	connection, err := net.Dial("tcp", listener.Addr().String())
	must(err == nil)
	late := make([]float64, count)
	buffer := make([]byte, 1)
	for index := range late {
		until := time.Now().Add(5 * time.Millisecond)
		must(connection.SetReadDeadline(until) == nil)
		_, err = connection.Read(buffer)
		late[index] = float64(time.Since(until).Nanoseconds()) / 1e3
		must(errors.Is(err, os.ErrDeadlineExceeded))
	}
	sort.Float64s(late)
	return late[count/2]
}
