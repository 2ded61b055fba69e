version: v2
lint:
  use:
    - STANDARD
  ignore:
    - grpc
  # Every step of a collection returns the run's state.
  ignore_only:
    RPC_REQUEST_RESPONSE_UNIQUE:
      - artifact_bloom/v1/collection.proto
    RPC_RESPONSE_STANDARD_NAME:
      - artifact_bloom/v1/collection.proto
