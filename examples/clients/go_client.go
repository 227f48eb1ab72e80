// go build go_client.go && rouse-repro client -- ./go_client {host} {port} {timeout_ms}
package main

import (
	"io"
	"log"
	"net"
	"os"
	"time"
)

func copyStream(address string, timeout time.Duration) error {
	connection, err := net.DialTimeout("tcp", address, timeout)
	if err != nil {
		return err
	}
	defer connection.Close()
	if err := connection.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, connection)
	return err
}

func main() {
	timeout, err := time.ParseDuration(os.Args[3] + "ms")
	if err == nil {
		err = copyStream(net.JoinHostPort(os.Args[1], os.Args[2]), timeout)
	}
	if err != nil {
		log.Fatal(err)
	}
}
