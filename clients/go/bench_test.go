package artifactbloom_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	artifactbloom "artifactbloom.invalid/client"
)

// BenchmarkPutsAndDeletes prints rows for `scripts/test-clients --bench`, which starts a slow bucket.
func BenchmarkPutsAndDeletes(*testing.B) {
	client := must(artifactbloom.Dial(setting("SERVER"), artifactbloom.Options{}))
	defer client.Close()
	bucket := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	send := func(_ context.Context, one digest) error {
		return must(bucket.Post("http://"+setting("BUCKET")+"/"+one.Hex(), "", nil)).Body.Close()
	}
	rates := func(concurrency int) (puts, deletes float64) {
		digests := samples(fmt.Sprint("go", concurrency), 50*concurrency)
		began := time.Now()
		lease := must(client.OpenLease(ctx, artifactbloom.LeaseOptions{Concurrency: concurrency}))
		must(lease.Upload(ctx, digests, send))
		must(0, lease.Close(ctx))
		uploaded := time.Now()
		collected := must(client.Collect(ctx, artifactbloom.Store{Referenced: listing(nil), Delete: send},
			artifactbloom.CollectOptions{Grace: artifactbloom.NoGrace, Force: true, Concurrency: concurrency}))
		return float64(len(digests)) / uploaded.Sub(began).Seconds(), float64(collected.Deleted) / time.Since(uploaded).Seconds()
	}
	putsAlone, deletesAlone := rates(1)
	puts, deletes := rates(32)
	fmt.Printf("\n| Go | %.0f | %.0f | %.1f | %.0f | %.0f | %.1f |\n",
		putsAlone, puts, puts/putsAlone, deletesAlone, deletes, deletes/deletesAlone)
}
