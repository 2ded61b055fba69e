package artifactbloom

import (
	"context"
	"errors"
	"fmt"
	"math/rand"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The server remembers a write's id for an hour, so a retry must begin well within that.
const longestRetrying = 30 * time.Minute

// An Error says that a call has failed, so that its answer is unknown. status.Code gives its Code,
// and errors.Is matches context.DeadlineExceeded and context.Canceled.
type Error struct {
	Code    codes.Code
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("artifact-bloom: %s (%s)", e.Message, e.Code) }

// GRPCStatus serves the package google.golang.org/grpc/status.
func (e *Error) GRPCStatus() *status.Status { return status.New(e.Code, e.Message) }

// Is serves errors.Is.
func (e *Error) Is(target error) bool {
	return (target == context.DeadlineExceeded && e.Code == codes.DeadlineExceeded) ||
		(target == context.Canceled && e.Code == codes.Canceled)
}

func asError(err error) *Error {
	var own *Error
	if errors.As(err, &own) {
		return own
	}
	failure, isStatus := status.FromError(err)
	if !isStatus {
		failure = status.FromContextError(err)
	}
	return &Error{failure.Code(), failure.Message()}
}

// mayPass says whether another attempt may succeed. A server that shuts down cancels the calls that
// it has not begun.
func mayPass(code codes.Code) bool {
	return code == codes.Unavailable || code == codes.ResourceExhausted || code == codes.Canceled
}

// A pacer spaces the attempts at one thing, for a limited time after its first failure.
type pacer struct {
	patience time.Duration
	giveUpAt time.Time
	pause    time.Duration
}

// wait returns false, perhaps at once, if there is no time for another attempt.
func (p *pacer) wait(ctx context.Context) bool {
	if p.giveUpAt.IsZero() {
		p.giveUpAt = time.Now().Add(p.patience)
		p.pause = 20 * time.Millisecond
		if deadline, hasDeadline := ctx.Deadline(); hasDeadline && deadline.Before(p.giveUpAt) {
			p.giveUpAt = deadline
		}
	}
	if p.pause *= 2; p.pause > time.Second {
		p.pause = time.Second
	}
	pause := p.pause/2 + time.Duration(rand.Int63n(int64(p.pause/2)))
	return time.Until(p.giveUpAt) > 2*pause && sleep(ctx, pause) == nil
}

// pauseAfter returns nil once another attempt should follow the failure.
func (c *Client) pauseAfter(ctx context.Context, err error, pace *pacer) error {
	failure := asError(err)
	if mayPass(failure.Code) && c.closed.Err() == nil && pace.wait(ctx) {
		return nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return asError(ctx.Err())
	}
	return failure
}

// A method is a unary call of a generated stub.
type method[Request, Reply any] func(context.Context, Request, ...grpc.CallOption) (Reply, error)

// call makes a call that is safe to repeat, within the context's deadline or the client's timeout.
func call[Request, Reply any](
	ctx context.Context, c *Client, send method[Request, Reply], request Request,
) (Reply, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	return callFor(ctx, c, longestRetrying, send, request)
}

// callFor lets each attempt take any time, and retries for `patience` after the first failure.
func callFor[Request, Reply any](
	ctx context.Context, c *Client, patience time.Duration, send method[Request, Reply], request Request,
) (Reply, error) {
	for pace := (pacer{patience: patience}); ; {
		reply, err := send(ctx, request)
		if err == nil {
			return reply, nil
		}
		if err := c.pauseAfter(ctx, err, &pace); err != nil {
			return reply, err
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return asError(ctx.Err())
	}
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }
