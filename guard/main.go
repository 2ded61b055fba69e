// Command artifact-bloom-registry-guard stands in front of a Docker registry, so that the registry's
// garbage can be collected while it takes pushes. docs/registry.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	artifactbloom "artifactbloom.invalid/client"
)

func main() {
	log.SetFlags(log.LstdFlags | log.Lmicroseconds | log.LUTC)
	settings, err := parseSettings(os.Args[1:])
	if err == nil {
		err = serve(settings)
	}
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "artifact-bloom-registry-guard:", err)
		os.Exit(2)
	}
}

func serve(settings *settings) error {
	client, err := artifactbloom.Dial(settings.server, settings.client)
	if err != nil {
		return err
	}
	// The leases are left to expire, so that they outlast this process by the window.
	defer client.Close()
	leases := newLeasePool(client, settings.window)
	leasing, stopLeasing := context.WithCancel(context.Background())
	defer stopLeasing()
	go leases.keepOneOpen(leasing)

	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	metrics := newMetrics(leases)
	failed := make(chan error, 2)
	if settings.metricsListen != "" {
		listener, err := net.Listen("tcp", settings.metricsListen)
		if err != nil {
			return err
		}
		isReady := func() bool { return stopping.Err() == nil }
		server := &http.Server{Handler: metrics.pages(isReady), ReadHeaderTimeout: 3 * time.Second}
		go func() { failed <- server.Serve(listener) }()
	}

	listener, err := net.Listen("tcp", settings.listen)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:   metrics.observe(newProxy(settings, leases, metrics)),
		TLSConfig: settings.tls,
		// A layer may take any time, so only the head of a request has a limit.
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	go func() {
		if settings.tls == nil {
			failed <- server.Serve(listener)
		} else {
			failed <- server.ServeTLS(listener, "", "")
		}
	}()
	log.Printf("listening on %v, for the registry at %v", listener.Addr(), settings.upstream.Redacted())

	select {
	case err := <-failed:
		return err
	case <-stopping.Done():
	}
	stop()
	log.Print("draining")
	draining, cancel := context.WithTimeout(context.Background(), settings.drainTimeout)
	defer cancel()
	if server.Shutdown(draining) != nil {
		log.Print("--drain-timeout has passed, so the remaining requests are cut off")
	}
	log.Print("stopped")
	return nil
}
