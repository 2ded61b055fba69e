module artifactbloom.invalid/guard

go 1.19

require (
	artifactbloom.invalid/client v0.0.0
	github.com/prometheus/client_golang v1.14.0
	golang.org/x/sync v0.1.0
)

replace artifactbloom.invalid/client => ../clients/go
