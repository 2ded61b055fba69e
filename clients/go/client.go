// Package artifactbloom is the Go client of artifact-bloom, which says exactly whether a store has
// a blob, and collects the store's garbage while uploads go on.
//
// An uploader works under a lease:
//
//	err := client.WithLease(ctx, artifactbloom.LeaseOptions{}, func(lease *artifactbloom.Lease) error {
//		if _, err := lease.Upload(ctx, digests, putBlob); err != nil {
//			return err
//		}
//		return writeManifest(digests)
//	})
//
// Calls are retried while the server is unavailable or busy, until their context ends. An error is
// never "absent". A Client and a Lease are safe for concurrent use.
package artifactbloom

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"artifactbloom.invalid/client/wire"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
)

// Options configure a Client. The zero value suits a server on this machine that has no tokens.
type Options struct {
	// Catalog is "default" if it is empty.
	Catalog string
	// Token is sent with each call.
	Token string
	// TLS turns encryption on. An empty tls.Config trusts the system's authorities.
	TLS *tls.Config
	// Insecure lets the token go to another machine without TLS.
	Insecure bool
	// Timeout bounds each call whose context has no deadline, and how long work of any length rides
	// out an outage. The default is 30 seconds.
	Timeout time.Duration
}

// A Client is a connection to one server, for one catalog.
type Client struct {
	catalog    string
	timeout    time.Duration
	connection *grpc.ClientConn
	existence  wire.ExistenceServiceClient
	catalogs   wire.CatalogServiceClient
	leases     wire.LeaseServiceClient
	collection wire.CollectionServiceClient
	merger     merger
	// closed ends when Close is called.
	closed context.Context
	close  context.CancelFunc
}

// Dial returns a client of the server at HOST:PORT or unix:PATH. It does not wait for a connection.
func Dial(address string, options Options) (*Client, error) {
	dialOptions := []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second,
			},
			MinConnectTimeout: 10 * time.Second,
		}),
		// During a call, a connection that answers no ping is replaced.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(16 << 20)),
	}
	if options.TLS == nil {
		dialOptions = append(dialOptions, grpc.WithInsecure())
	} else {
		dialOptions = append(dialOptions, grpc.WithTransportCredentials(credentials.NewTLS(options.TLS)))
	}
	if token := strings.TrimSpace(options.Token); token != "" {
		if strings.IndexFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) >= 0 {
			return nil, errors.New("a token must be printable ASCII, without spaces")
		}
		if options.TLS == nil && !options.Insecure && !isOnThisMachine(address) {
			return nil, errors.New("the token would cross the network in clear; set TLS or Insecure")
		}
		dialOptions = append(dialOptions, grpc.WithPerRPCCredentials(bearer(token)))
	}
	connection, err := grpc.Dial(address, dialOptions...)
	if err != nil {
		return nil, err
	}
	client := &Client{
		catalog:    options.Catalog,
		timeout:    orDefault(options.Timeout, 30*time.Second),
		connection: connection,
		existence:  wire.NewExistenceServiceClient(connection),
		catalogs:   wire.NewCatalogServiceClient(connection),
		leases:     wire.NewLeaseServiceClient(connection),
		collection: wire.NewCollectionServiceClient(connection),
	}
	client.closed, client.close = context.WithCancel(context.Background())
	return client, nil
}

// Close ends the connection, and the calls that are under way. Open leases then expire.
func (c *Client) Close() error {
	c.close()
	return c.connection.Close()
}

// bounded gives a context the client's timeout, unless it has a deadline.
func (c *Client) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, hasDeadline := ctx.Deadline(); hasDeadline {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, c.timeout)
}

type bearer string

func (token bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(token)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

func isOnThisMachine(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.HasPrefix(address, "unix:") || host == "localhost" || net.ParseIP(host).IsLoopback()
}

func newID() []byte {
	id := make([]byte, 16)
	if _, err := rand.Read(id); err != nil {
		panic(err)
	}
	return id
}

// thisProcess tells an operator whose lease or collection it is.
func thisProcess() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("process %d on %.40s", os.Getpid(), host)
}

func orDefault[T int | time.Duration](value, fallback T) T {
	if value <= 0 {
		return fallback
	}
	return value
}
