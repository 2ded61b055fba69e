package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	artifactbloom "artifactbloom.invalid/client"
)

type settings struct {
	listen, metricsListen string
	upstream              *url.URL
	// Nil for plain HTTP.
	tls                  *tls.Config
	server               string
	client               artifactbloom.Options
	window, drainTimeout time.Duration
}

func parseSettings(arguments []string) (*settings, error) {
	var s settings
	flags := flag.NewFlagSet("artifact-bloom-registry-guard", flag.ContinueOnError)
	flags.StringVar(&s.listen, "listen", "", "The `address` on which the registry's clients connect")
	upstream := flags.String("upstream", "", "The registry's `URL`, which only guards may reach")
	flags.StringVar(&s.server, "server", "127.0.0.1:50051",
		"The `address` of artifact-bloom. A token for it goes into ARTIFACT_BLOOM_TOKEN")
	flags.StringVar(&s.client.Catalog, "catalog", "default", "The `name` of the registry's catalog")
	flags.DurationVar(&s.window, "window", 10*time.Minute,
		"How long a blob stays held after a client has heard that it exists")
	flags.DurationVar(&s.client.Timeout, "timeout", 30*time.Second,
		"How long a push waits for artifact-bloom, or for a collector to finish a delete")
	flags.DurationVar(&s.drainTimeout, "drain-timeout", 30*time.Second, "How long requests may go on after SIGTERM")
	flags.StringVar(&s.metricsListen, "metrics-listen", "", "The `address` for /metrics, /healthz and /readyz")
	own := certificateFiles{}
	flags.StringVar(&own.certificate, "tls-cert", "", "A PEM `file` with the certificate for --listen")
	flags.StringVar(&own.key, "tls-key", "", "A PEM `file` with its key")
	serverTLS := flags.Bool("server-tls", false, "Use TLS to artifact-bloom, and trust the system's authorities")
	serverCA := flags.String("server-ca", "", "Use TLS to artifact-bloom, and trust the authority in this PEM `file`")
	asClient := certificateFiles{}
	flags.StringVar(&asClient.certificate, "server-cert", "", "A PEM `file` with a certificate to show artifact-bloom")
	flags.StringVar(&asClient.key, "server-key", "", "A PEM `file` with its key")
	flags.BoolVar(&s.client.Insecure, "insecure", false, "Let the token go to another machine without TLS")
	flags.SetOutput(io.Discard)
	if err := flags.Parse(arguments); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			fmt.Println("Passes requests on to a Docker registry, and holds what they need against its collector.")
			flags.SetOutput(os.Stdout)
			flags.PrintDefaults()
		}
		return nil, err
	}
	if flags.NArg() > 0 || s.listen == "" || *upstream == "" {
		return nil, errors.New("give --listen and --upstream, and no other arguments than options; see --help")
	}
	if s.window <= 0 || s.client.Timeout <= 0 {
		return nil, errors.New("--window and --timeout must be positive")
	}
	// The error leaves the URL out, since it may hold a password.
	parsed, err := url.Parse(*upstream)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" ||
		parsed.User != nil || strings.Trim(parsed.Path, "/")+parsed.RawQuery != "" {
		return nil, errors.New("--upstream must be http://HOST:PORT or https://HOST:PORT, with no user or path")
	}
	s.upstream = parsed
	s.client.Token = os.Getenv("ARTIFACT_BLOOM_TOKEN")

	if own.isGiven() {
		if _, err := own.load(); err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		s.tls = &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return own.load() },
		}
	}
	if *serverTLS || *serverCA != "" || asClient.isGiven() {
		if s.client.TLS, err = clientTLS(*serverCA, &asClient); err != nil {
			return nil, err
		}
	}
	return &s, nil
}

func clientTLS(authorityFile string, identity *certificateFiles) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authorityFile != "" {
		authority, err := os.ReadFile(authorityFile)
		if err != nil {
			return nil, fmt.Errorf("--server-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("--server-ca: %s has no certificate in PEM", authorityFile)
		}
	}
	if identity.isGiven() {
		if _, err := identity.load(); err != nil {
			return nil, fmt.Errorf("--server-cert and --server-key: %w", err)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return identity.load()
		}
	}
	return config, nil
}

// certificateFiles are read again now and then, so that a renewed certificate needs no restart.
type certificateFiles struct {
	certificate, key string

	mutex  sync.Mutex
	loaded *tls.Certificate
	readAt time.Time
}

func (f *certificateFiles) isGiven() bool { return f.certificate != "" || f.key != "" }

func (f *certificateFiles) load() (*tls.Certificate, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if time.Since(f.readAt) < time.Second {
		return f.loaded, nil
	}
	pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
	switch {
	case err == nil:
		f.loaded = &pair
	case f.loaded == nil:
		return nil, err
	default:
		log.Printf("keeping the old certificate: %v", err)
	}
	f.readAt = time.Now()
	return f.loaded, nil
}
