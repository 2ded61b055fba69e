package artifactbloom_test

import (
	"context"
	"testing"

	artifactbloom "artifactbloom.invalid/client"
	"google.golang.org/grpc/codes"
)

func TestACatalogTakesAndGivesDigestsOfItsOwnAlgorithm(t *testing.T) {
	sizes := map[artifactbloom.Algorithm]int{artifactbloom.MD5: 16, artifactbloom.SHA1: 20, artifactbloom.BLAKE3: 32}
	for algorithm, size := range sizes {
		name := "go-" + string(algorithm)
		command("catalog", "create", name, "--algorithm", string(algorithm))
		client := dial(t, "SERVER", secure(name))
		others := samples("a", 2)
		kept := must(algorithm.FromSum(others[0].Bytes()[:size]))
		garbage := must(artifactbloom.ParseDigest(string(algorithm) + ":" + others[1].Hex()[:2*size]))
		both := []digest{kept, garbage}
		expectEqual(t, client.WithLease(ctx, artifactbloom.LeaseOptions{}, func(lease *artifactbloom.Lease) error {
			_, err := lease.Upload(ctx, both, func(context.Context, digest) error { return nil })
			return err
		}), nil)
		expectEqual(t, must(client.Exists(ctx, garbage)), true)
		for _, wrong := range [][]digest{others, {kept, others[0]}} {
			_, err := client.Add(ctx, wrong)
			expectFailure(t, err, codes.InvalidArgument, "sha256")
			expectFailure(t, err, codes.InvalidArgument, string(algorithm))
		}

		var seen []digest
		note := func(one digest) error { seen = append(seen, one); return nil }
		must(client.Collect(ctx, artifactbloom.Store{
			Referenced: listing(both[:1]), Stored: listing(both),
			Delete: func(_ context.Context, one digest) error { return note(one) },
		}, artifactbloom.CollectOptions{Grace: artifactbloom.NoGrace}))
		must(client.Export(ctx, artifactbloom.Latest(), note))
		expectEqual(t, client.Changes(ctx, artifactbloom.Revision{Version: 1}, func(change artifactbloom.Change) error {
			return note(change.Removed[0])
		}), nil)
		expectEqual(t, seen, []digest{garbage, kept, garbage})
	}
}
