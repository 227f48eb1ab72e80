package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	timeout, _ := time.ParseDuration(os.Args[2] + "s")
	reply, err := (&http.Client{Timeout: timeout}).Get(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if reply.StatusCode != http.StatusOK {
		log.Fatal(reply.Status)
	}
	if _, err := io.Copy(os.Stdout, reply.Body); err != nil {
		log.Fatal(err)
	}
}
