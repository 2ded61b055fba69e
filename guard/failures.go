package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	artifactbloom "artifactbloom.invalid/client"
)

// errPassOn says that the registry has refused the client's own request, and that its response
// should reach the client as it is.
var errPassOn = errors.New("the registry has refused the request")

func passOnUnless(err error, response *http.Response) (*http.Response, error) {
	if err == nil || errors.Is(err, errPassOn) {
		return response, nil
	}
	discard(response)
	return nil, err
}

// A goneError says that the registry lacks a blob, whatever its cache says.
type goneError struct{ digest artifactbloom.Digest }

func (e goneError) Error() string { return fmt.Sprintf("the repository does not have %v", e.digest) }

// A refusal is an answer for the client, in the registry's format of errors.
type refusal struct {
	status        int
	code, message string
	// If the registry has refused a request of the guard's: its body, and its demand to log in.
	body      []byte
	challenge []string
}

func (r *refusal) Error() string { return r.message }

func refusalFrom(response *http.Response) error {
	status := response.StatusCode
	if status < http.StatusBadRequest {
		status = http.StatusBadGateway
	}
	failure := &refusal{
		status: status, code: "UNKNOWN", challenge: response.Header.Values("Www-Authenticate"),
		message: fmt.Sprintf("the guard's own %s got the status %d", response.Request.Method, response.StatusCode),
	}
	// What a bucket says is not JSON, and may repeat the signature of a request.
	if body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)); json.Valid(body) {
		failure.body = body
	}
	return failure
}

type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }

func asUnreachable(err error) error {
	if err == nil {
		return nil
	}
	return unreachableError{err}
}

// isFromRegistry tells such an error from one of artifact-bloom's.
func isFromRegistry(err error) bool {
	var refused *refusal
	return errors.As(err, &goneError{}) || errors.As(err, &refused) || errors.As(err, &unreachableError{})
}

// writeFailure answers every error that is no refusal with one that clients retry. Its cause goes
// only to the log, since it may name addresses behind the guard.
func writeFailure(writer http.ResponseWriter, err error) {
	var refused *refusal
	if !errors.As(err, &refused) {
		refused = &refusal{
			status: http.StatusServiceUnavailable, code: "UNAVAILABLE",
			message: "the registry cannot take this request now; try again",
		}
		writer.Header().Set("Retry-After", "1")
	}
	body := refused.body
	if body == nil {
		body, _ = json.Marshal(map[string]any{
			"errors": []map[string]string{{"code": refused.code, "message": refused.message}},
		})
	}
	writer.Header()["Www-Authenticate"] = refused.challenge
	writer.Header().Set("Content-Type", "application/json")
	writer.Header().Set("Docker-Distribution-Api-Version", "registry/2.0")
	writer.WriteHeader(refused.status)
	_, _ = writer.Write(body)
}
