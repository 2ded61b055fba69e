from artifact_bloom.v1 import existence_pb2 as _existence_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
LISTING_REFERENCED: Listing
LISTING_REFERENCED_AGAIN: Listing
LISTING_STORED: Listing
LISTING_UNSPECIFIED: Listing

class BeginCollectionRequest(_message.Message):
    __slots__ = ["batch_size", "catalog", "holder", "other_renewals", "run_id", "ttl_seconds"]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    OTHER_RENEWALS_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    TTL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    batch_size: int
    catalog: str
    holder: str
    other_renewals: int
    run_id: bytes
    ttl_seconds: float
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., ttl_seconds: _Optional[float] = ..., holder: _Optional[str] = ..., batch_size: _Optional[int] = ..., other_renewals: _Optional[int] = ...) -> None: ...

class CheckLeasesRequest(_message.Message):
    __slots__ = ["catalog", "run_id", "seen_commit_id", "seen_version"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    run_id: bytes
    seen_commit_id: bytes
    seen_version: int
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., seen_version: _Optional[int] = ..., seen_commit_id: _Optional[bytes] = ...) -> None: ...

class CollectionState(_message.Message):
    __slots__ = ["awaited_leases", "batch_count", "catalog_version", "cleared_retirement", "commit_id", "deleted", "digests", "garbage_count", "old_claim_count", "other_renewals", "retired", "revived", "wait_seconds", "warning"]
    AWAITED_LEASES_FIELD_NUMBER: _ClassVar[int]
    BATCH_COUNT_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    CLEARED_RETIREMENT_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    GARBAGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    OLD_CLAIM_COUNT_FIELD_NUMBER: _ClassVar[int]
    OTHER_RENEWALS_FIELD_NUMBER: _ClassVar[int]
    RETIRED_FIELD_NUMBER: _ClassVar[int]
    REVIVED_FIELD_NUMBER: _ClassVar[int]
    WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WARNING_FIELD_NUMBER: _ClassVar[int]
    awaited_leases: int
    batch_count: int
    catalog_version: int
    cleared_retirement: int
    commit_id: bytes
    deleted: int
    digests: _existence_pb2.DigestList
    garbage_count: int
    old_claim_count: int
    other_renewals: int
    retired: int
    revived: int
    wait_seconds: float
    warning: str
    def __init__(self, catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., batch_count: _Optional[int] = ..., garbage_count: _Optional[int] = ..., old_claim_count: _Optional[int] = ..., retired: _Optional[int] = ..., revived: _Optional[int] = ..., deleted: _Optional[int] = ..., cleared_retirement: _Optional[int] = ..., awaited_leases: _Optional[int] = ..., wait_seconds: _Optional[float] = ..., other_renewals: _Optional[int] = ..., warning: _Optional[str] = ..., digests: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ...) -> None: ...

class EndCollectionRequest(_message.Message):
    __slots__ = ["catalog", "run_id"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    run_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ...) -> None: ...

class FinishBatchRequest(_message.Message):
    __slots__ = ["batch", "catalog", "deleted", "run_id", "seen_commit_id", "seen_version"]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    batch: int
    catalog: str
    deleted: _existence_pb2.DigestList
    run_id: bytes
    seen_commit_id: bytes
    seen_version: int
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., seen_version: _Optional[int] = ..., seen_commit_id: _Optional[bytes] = ..., batch: _Optional[int] = ..., deleted: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ...) -> None: ...

class PlanDeletionRequest(_message.Message):
    __slots__ = ["catalog", "cleared_retirement", "force", "referenced_count", "run_id", "seen_commit_id", "seen_version"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    CLEARED_RETIREMENT_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    REFERENCED_COUNT_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    cleared_retirement: int
    force: bool
    referenced_count: int
    run_id: bytes
    seen_commit_id: bytes
    seen_version: int
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., seen_version: _Optional[int] = ..., seen_commit_id: _Optional[bytes] = ..., referenced_count: _Optional[int] = ..., force: bool = ..., cleared_retirement: _Optional[int] = ...) -> None: ...

class PlanRetirementRequest(_message.Message):
    __slots__ = ["catalog", "dry_run", "force", "referenced_count", "run_id", "seen_commit_id", "seen_version", "stored_count"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    REFERENCED_COUNT_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    STORED_COUNT_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    dry_run: bool
    force: bool
    referenced_count: int
    run_id: bytes
    seen_commit_id: bytes
    seen_version: int
    stored_count: int
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., seen_version: _Optional[int] = ..., seen_commit_id: _Optional[bytes] = ..., referenced_count: _Optional[int] = ..., stored_count: _Optional[int] = ..., force: bool = ..., dry_run: bool = ...) -> None: ...

class RenewCollectionRequest(_message.Message):
    __slots__ = ["catalog", "run_id"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    run_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ...) -> None: ...

class RunBatchRequest(_message.Message):
    __slots__ = ["batch", "catalog", "run_id", "seen_commit_id", "seen_version"]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    batch: int
    catalog: str
    run_id: bytes
    seen_commit_id: bytes
    seen_version: int
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., seen_version: _Optional[int] = ..., seen_commit_id: _Optional[bytes] = ..., batch: _Optional[int] = ...) -> None: ...

class SendListingRequest(_message.Message):
    __slots__ = ["catalog", "digests", "listing", "part", "run_id"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    LISTING_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    digests: _existence_pb2.DigestList
    listing: Listing
    part: int
    run_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., listing: _Optional[_Union[Listing, str]] = ..., part: _Optional[int] = ..., digests: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ...) -> None: ...

class Listing(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
