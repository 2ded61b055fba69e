module artifactbloom.invalid/client

go 1.19

require (
	github.com/golang/protobuf v1.5.2
	golang.org/x/sync v0.1.0
	google.golang.org/grpc v1.33.3
	google.golang.org/protobuf v1.28.1
)
