package artifactbloom_test

// These tests run against real servers, which scripts/test-clients starts and names in variables.

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	artifactbloom "artifactbloom.invalid/client"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type digest = artifactbloom.Digest

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func setting(name string) string {
	value := os.Getenv(name)
	if value == "" {
		panic(name + " is not set; run these tests through scripts/test-clients")
	}
	return value
}

func samples(prefix string, count int) []digest {
	digests := make([]digest, count)
	for i := range digests {
		digests[i] = artifactbloom.Sum256([]byte(fmt.Sprint(prefix, ":", i)))
	}
	return digests
}

func listing(digests []digest) artifactbloom.Lister {
	return func(yield func(digest) error) error {
		for _, one := range digests {
			if err := yield(one); err != nil {
				return err
			}
		}
		return nil
	}
}

// command runs artifact-bloom against the server that has neither TLS nor tokens.
func command(arguments ...string) string {
	return string(must(exec.Command(setting("PROGRAM"), append(arguments, "--server", setting("PLAIN"))...).Output()))
}

func secure(catalog string) artifactbloom.Options {
	pem := func(name string) string { return filepath.Join(setting("PEMS"), name) }
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(must(os.ReadFile(pem("ca.pem"))))
	identity := must(tls.LoadX509KeyPair(pem("client.pem"), pem("client.key")))
	config := &tls.Config{RootCAs: authorities, Certificates: []tls.Certificate{identity}}
	return artifactbloom.Options{Catalog: catalog, Token: "writer", TLS: config}
}

func dial(t *testing.T, server string, options artifactbloom.Options) *artifactbloom.Client {
	client := must(artifactbloom.Dial(setting(server), options))
	t.Cleanup(func() { client.Close() })
	return client
}

func catalogOf(t *testing.T) string { return fmt.Sprintf("go-%.6x", sha256.Sum256([]byte(t.Name()))) }

// newCatalog returns a client of a catalog that is this test's alone.
func newCatalog(t *testing.T, server string) *artifactbloom.Client {
	command("catalog", "create", catalogOf(t))
	return dial(t, server, secure(catalogOf(t)))
}

// disturb tells the proxy behind FLAKY what to do; clients_test.cc lists the orders.
func disturb(order string) { must(http.Get("http://" + setting("CONTROL") + "/" + order)).Body.Close() }

func expectEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func expectFailure(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got %v, want %v with %q", err, code, text)
	}
}
