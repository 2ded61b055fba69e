package main

import (
	"errors"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"
)

func newProxy(settings *settings, leases *leasePool, metrics *metrics) http.Handler {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = nil
	transport.DisableCompression = true
	transport.WriteBufferSize = copyBufferSize
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &httputil.ReverseProxy{
		// The client's Host stays, since the registry builds the addresses of uploads from it.
		Director: func(request *http.Request) {
			request.URL.Scheme, request.URL.Host = settings.upstream.Scheme, settings.upstream.Host
			if request.TLS != nil {
				request.Header.Set("X-Forwarded-Proto", "https")
			} else if request.Header.Get("X-Forwarded-Proto") == "" {
				request.Header.Set("X-Forwarded-Proto", "http")
			}
		},
		Transport:  &guard{registry: transport, leases: leases, metrics: metrics, timeout: settings.client.Timeout},
		BufferPool: new(copyBuffers),
		ErrorHandler: func(writer http.ResponseWriter, request *http.Request, err error) {
			// The registry logs what it refuses, and a client that has left is no fault.
			if refused := new(refusal); request.Context().Err() == nil && !errors.As(err, &refused) {
				log.Printf("%s %q: %v", request.Method, request.URL.Path, err)
			}
			writeFailure(writer, err)
		},
	}
}

// copyBuffers are larger than the proxy's own, which saves system calls on every layer.
type copyBuffers struct{ pool sync.Pool }

const copyBufferSize = 256 << 10

func (b *copyBuffers) Get() []byte {
	if buffer, isReused := b.pool.Get().(*[copyBufferSize]byte); isReused {
		return buffer[:]
	}
	return make([]byte, copyBufferSize)
}

func (b *copyBuffers) Put(buffer []byte) { b.pool.Put((*[copyBufferSize]byte)(buffer)) }
