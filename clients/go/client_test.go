package artifactbloom_test

import (
	"bytes"
	"context"
	"errors"
	"sort"
	"strings"
	"sync"
	"testing"
	"time"

	artifactbloom "artifactbloom.invalid/client"
	"google.golang.org/grpc/codes"
)

func TestParsesEachSpellingOfADigestAndNothingElse(t *testing.T) {
	one := samples("a", 1)[0]
	for _, text := range []string{one.Hex(), one.String(), strings.ToUpper(one.Hex())} {
		expectEqual(t, must(artifactbloom.ParseDigest(text)), one)
	}
	for _, text := range []string{"", one.Hex()[1:], "sha512:" + one.Hex(), "g" + one.Hex()[1:]} {
		if _, err := artifactbloom.ParseDigest(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestWritesAndReadsAnyNumberAtOneVersion(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 120_000)
	first := must(client.Add(ctx, all[:110_000]))
	expectEqual(t, []uint64{first.Version, first.Added}, []uint64{1, 110_000})
	expectEqual(t, must(client.Remove(ctx, all[:2])).Removed, uint64(2))
	expectEqual(t, must(client.Missing(ctx, all)), append(all[:2:2], all[110_000:]...))

	present, at, err := client.Check(ctx, all[1:3], artifactbloom.At(first.Revision))
	expectEqual(t, []any{present, at, err}, []any{[]bool{true, true}, first.Revision, nil})
	_, _, err = client.Check(ctx, nil, artifactbloom.AtLeast(artifactbloom.Revision{Version: 9}))
	expectFailure(t, err, codes.FailedPrecondition, "beyond the head")
	if parts := must(client.Add(ctx, samples("b", 40_000), artifactbloom.InParts())); parts.Version < 4 {
		t.Errorf("a write in parts made only version %d", parts.Version)
	}
}

func TestReplaceKeepsALaterWriteAndNeedsForceToRemoveMuch(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 10)
	must(client.Add(ctx, all[:8]))
	_, err := client.Replace(ctx, listing(all[:1]))
	expectFailure(t, err, codes.FailedPrecondition, "force")
	written := must(client.Replace(ctx, func(yield func(digest) error) error {
		must(client.Add(ctx, all[9:]))
		return yield(all[0])
	}, artifactbloom.Force()))
	expectEqual(t, written.Removed, uint64(7))
	expectEqual(t, must(client.Missing(ctx, all)), all[1:9])

	broken := errors.New("the listing broke")
	_, err = client.Replace(ctx, func(func(digest) error) error { return broken }, artifactbloom.Force())
	expectEqual(t, err, broken)
	expectEqual(t, must(client.Missing(ctx, all)), all[1:9])
}

// clients_test.cc counts the requests that reach the server.
func TestMergesSingleChecks(t *testing.T) {
	client := dial(t, "SERVER", secure("merged"))
	all := samples("merged", 1000)
	must(client.Add(ctx, all[:500]))
	var checks sync.WaitGroup
	for i := range all {
		checks.Add(1)
		go func(i int) {
			defer checks.Done()
			expectEqual(t, must(client.Exists(ctx, all[i])), i < 500)
		}(i)
	}
	checks.Wait()
}

func TestAnErrorIsNeverAbsent(t *testing.T) {
	one := samples("a", 1)
	_, err := dial(t, "SERVER", secure("none")).Exists(ctx, one[0])
	expectFailure(t, err, codes.NotFound, "no catalog")
	reader := secure("default")
	reader.Token = "reader"
	_, err = dial(t, "SERVER", reader).Add(ctx, one)
	expectFailure(t, err, codes.PermissionDenied, "")
	_, err = dial(t, "CLOSED", artifactbloom.Options{Timeout: 300 * time.Millisecond}).Missing(ctx, one)
	expectFailure(t, err, codes.Unavailable, "")

	silent := dial(t, "SILENT", artifactbloom.Options{})
	hurried, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	_, err = silent.Missing(hurried, one)
	expectEqual(t, errors.Is(err, context.DeadlineExceeded), true)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err = silent.Exists(cancelled, one[0])
	expectEqual(t, errors.Is(err, context.Canceled), true)
}

func TestKeepsATokenOffTheNetworkAndOutOfErrors(t *testing.T) {
	for token, cause := range map[string]string{"hidden": "in clear", "hidden\x00": "printable"} {
		_, err := artifactbloom.Dial("elsewhere.invalid:1", artifactbloom.Options{Token: token})
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWaitsOutARateLimit(t *testing.T) {
	client := dial(t, "LIMITED", secure("default"))
	for i := 0; i < 3; i++ {
		expectEqual(t, len(must(client.Missing(ctx, samples("a", 600)))), 600)
	}
}

func TestAWriteWhoseReplyIsLostTakesEffectOnce(t *testing.T) {
	flaky := newCatalog(t, "FLAKY")
	steady := dial(t, "SERVER", secure(catalogOf(t)))
	one := samples("a", 1)
	must(flaky.Missing(ctx, one))
	disturb("hold-writes")
	result := make(chan artifactbloom.Written)
	go func() { result <- must(flaky.Add(ctx, one)) }()
	disturb("lose-replies")
	for !must(steady.Exists(ctx, one[0])) {
		time.Sleep(10 * time.Millisecond)
	}
	must(steady.Remove(ctx, one))
	disturb("cut")
	expectEqual(t, (<-result).Version, uint64(1))
	expectEqual(t, must(steady.Missing(ctx, one)), one)
}

func TestExportAndChangesGoOnWhereTheConnectionBroke(t *testing.T) {
	client := newCatalog(t, "FLAKY")
	all := samples("a", 70_000)
	first := must(client.Add(ctx, all))
	sort.Slice(all, func(i, j int) bool { return bytes.Compare(all[i].Bytes(), all[j].Bytes()) < 0 })

	disturb("cut-after-800000-bytes")
	var exported []digest
	at := must(client.Export(ctx, artifactbloom.Latest(), func(one digest) error {
		exported = append(exported, one)
		return nil
	}))
	expectEqual(t, []any{at, exported}, []any{first.Revision, all})

	must(client.Remove(ctx, all[:1]))
	disturb("cut-after-800000-bytes")
	var sizes []int
	expectEqual(t, client.Changes(ctx, artifactbloom.Revision{}, func(change artifactbloom.Change) error {
		sizes = append(sizes, len(change.Added), len(change.Removed))
		return nil
	}), nil)
	expectEqual(t, sizes, []int{70_000, 0, 0, 1})
}

func TestWatchFollowsUntilItsFunctionFails(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 3)
	must(client.Add(ctx, all[:1]))
	enough := errors.New("enough")
	var seen []digest
	err := client.Watch(ctx, artifactbloom.Revision{}, func(change artifactbloom.Change) error {
		if seen = append(seen, change.Added...); len(seen) == len(all) {
			return enough
		}
		_, err := client.Add(ctx, all[len(seen):][:1])
		return err
	})
	expectEqual(t, []any{err, seen}, []any{enough, all})
}
