package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	artifactbloom "artifactbloom.invalid/client"
)

// `collect --registry` looks for a lease whose holder starts with this, to know that a guard runs.
const holderPrefix = "registry guard"

// How many blobs of one manifest are checked at once.
const requestsAtOnce = 8

// A leasePool lets all requests share one lease, and replaces that several times in each window. An
// old lease stays open for a window after its last use, since a client that has heard "this blob
// exists" has yet to send its manifest.
type leasePool struct {
	client *artifactbloom.Client
	window time.Duration

	mutex sync.Mutex
	// Nil until the first has opened.
	current *sharedLease
	// replaced is closed when `current` changes.
	replaced chan struct{}
	// Why the last attempt to open one failed, or nil.
	failure error
}

type sharedLease struct {
	*artifactbloom.Lease
	// The facts that were seen under this lease, and that therefore still hold.
	facts sync.Map
	users sync.WaitGroup
	// The pool's mutex protects this.
	usedAt time.Time
}

// A fact is something about a repository that a request need not establish again.
type fact struct {
	kind       factKind
	repository string
	// A blob or a manifest; for mayPush, the hash of the client's credentials.
	subject artifactbloom.Digest
}

type factKind int

const (
	hasBlobLink factKind = iota
	hasManifestLink
	mayPush
)

func (l *sharedLease) note(f fact) { l.facts.Store(f, nil) }

func (l *sharedLease) knows(f fact) bool {
	_, isKnown := l.facts.Load(f)
	return isKnown
}

func newLeasePool(client *artifactbloom.Client, window time.Duration) *leasePool {
	return &leasePool{client: client, window: window, replaced: make(chan struct{})}
}

// with runs work under a lease, and once more under another if that one turns out to be lost. It
// waits for a lease for `patience` at most.
func (p *leasePool) with(ctx context.Context, patience time.Duration, work func(*sharedLease) error) error {
	attempt := func() error {
		lease, err := p.take(ctx, patience)
		if err != nil {
			return err
		}
		defer p.giveBack(lease)
		return work(lease)
	}
	err := attempt()
	if errors.Is(err, artifactbloom.ErrLeaseLost) {
		err = attempt()
	}
	return err
}

func (p *leasePool) take(ctx context.Context, patience time.Duration) (*sharedLease, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		p.mutex.Lock()
		lease, replaced, failure := p.current, p.replaced, p.failure
		isUsable := lease != nil && lease.Err() == nil
		if isUsable {
			lease.users.Add(1)
		}
		p.mutex.Unlock()
		if isUsable {
			return lease, nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return nil, fmt.Errorf("there is no lease: %v", failure)
		}
	}
}

func (p *leasePool) giveBack(lease *sharedLease) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	lease.usedAt = time.Now()
	lease.users.Done()
}

func (p *leasePool) hasLease() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.current != nil && p.current.Err() == nil
}

// keepOneOpen does so also while no request comes, which shows a collector that a guard runs.
func (p *leasePool) keepOneOpen(ctx context.Context) {
	host, _ := os.Hostname()
	options := artifactbloom.LeaseOptions{
		// A lease is renewed after a third of this, so it outlasts a guard that dies by a window.
		TTL:         p.window*3/2 + 3*time.Second,
		Holder:      fmt.Sprintf("%s, process %d on %.40s", holderPrefix, os.Getpid(), host),
		Concurrency: requestsAtOnce,
	}
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for openedAt := (time.Time{}); ctx.Err() == nil; <-ticker.C {
		if p.hasLease() && time.Since(openedAt) < p.window/4 {
			continue
		}
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		lease, err := p.client.OpenLease(attempt, options)
		cancel()
		if p.replace(lease, err); err == nil {
			openedAt = time.Now()
		} else {
			time.Sleep(time.Second)
		}
	}
}

func (p *leasePool) replace(lease *artifactbloom.Lease, failure error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if failure != nil && p.failure == nil {
		log.Printf("cannot open a lease, so pushes may fail: %v", failure)
	} else if failure == nil && p.failure != nil {
		log.Print("leases open again")
	}
	if p.failure = failure; failure != nil {
		return
	}
	if p.current != nil {
		go p.closeAfterWindow(p.current)
	}
	p.current = &sharedLease{Lease: lease}
	close(p.replaced)
	p.replaced = make(chan struct{})
}

func (p *leasePool) closeAfterWindow(lease *sharedLease) {
	lease.users.Wait()
	p.mutex.Lock()
	closeAt := lease.usedAt.Add(p.window)
	p.mutex.Unlock()
	time.Sleep(time.Until(closeAt))
	// Each push has had its own verdict, from Confirm.
	_ = lease.Close(context.Background())
}
