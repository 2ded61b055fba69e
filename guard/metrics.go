package main

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const metricPrefix = "artifact_bloom_guard_"

type metrics struct {
	requests  *prometheus.HistogramVec
	corrected prometheus.Counter
	unheld    prometheus.Counter
}

func newMetrics(leases *leasePool) *metrics {
	promauto.NewGaugeFunc(
		prometheus.GaugeOpts{Name: metricPrefix + "has_lease", Help: "0 while pushes fail for want of a lease."},
		func() float64 {
			if leases.hasLease() {
				return 1
			}
			return 0
		})
	return &metrics{
		requests: promauto.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + "request_duration_seconds", Help: "The requests of the registry's clients.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"method", "code"}),
		corrected: promauto.NewCounter(prometheus.CounterOpts{
			Name: metricPrefix + "corrected_heads_total",
			Help: "HEAD requests that got 404, since the registry claimed something that is gone.",
		}),
		unheld: promauto.NewCounter(prometheus.CounterOpts{
			Name: metricPrefix + "unheld_heads_total",
			Help: "HEAD requests that were answered while artifact-bloom could not be reached.",
		}),
	}
}

func (m *metrics) observe(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerDuration(m.requests, next)
}

// A guard is ready even without a lease, since it still serves pulls.
func (m *metrics) pages(isReady func() bool) http.Handler {
	pages := http.NewServeMux()
	pages.Handle("/metrics", promhttp.Handler())
	pages.HandleFunc("/healthz", func(writer http.ResponseWriter, _ *http.Request) { fmt.Fprintln(writer, "ok") })
	pages.HandleFunc("/readyz", func(writer http.ResponseWriter, _ *http.Request) {
		if !isReady() {
			http.Error(writer, "draining", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(writer, "ok")
	})
	return pages
}
