from artifact_bloom.v1 import existence_pb2 as _existence_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
FENCE_BUCKET: Fence
FENCE_FOLDER: Fence
FENCE_NONE: Fence
FENCE_UNSPECIFIED: Fence
LISTING_PROTECTED: Listing
LISTING_REFERENCED: Listing
LISTING_STORED: Listing
LISTING_UNSPECIFIED: Listing
TASK_DELETE: Task
TASK_DONE: Task
TASK_FENCE: Task
TASK_LIST: Task
TASK_PROCEED: Task
TASK_READ_MARKER: Task
TASK_SHOW_LOST: Task
TASK_SHOW_TO_DELETE: Task
TASK_SHOW_TO_RETIRE: Task
TASK_UNSPECIFIED: Task
TASK_WATCH: Task
TASK_WRITE_MARKER: Task

class BeginCollectionRequest(_message.Message):
    __slots__ = ["adopt", "batch_size", "catalog", "dry_run", "fence", "force", "grace_seconds", "holder", "lists_store", "max_life_seconds", "max_removal_percent", "max_wait_seconds", "other_renewals", "run_id", "take_over", "ttl_seconds", "watched_seconds"]
    ADOPT_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    FENCE_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    GRACE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    LISTS_STORE_FIELD_NUMBER: _ClassVar[int]
    MAX_LIFE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_REMOVAL_PERCENT_FIELD_NUMBER: _ClassVar[int]
    MAX_WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    OTHER_RENEWALS_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    TAKE_OVER_FIELD_NUMBER: _ClassVar[int]
    TTL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WATCHED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    adopt: bool
    batch_size: int
    catalog: str
    dry_run: bool
    fence: Fence
    force: bool
    grace_seconds: float
    holder: str
    lists_store: bool
    max_life_seconds: float
    max_removal_percent: int
    max_wait_seconds: float
    other_renewals: int
    run_id: bytes
    take_over: bool
    ttl_seconds: float
    watched_seconds: float
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., ttl_seconds: _Optional[float] = ..., holder: _Optional[str] = ..., batch_size: _Optional[int] = ..., other_renewals: _Optional[int] = ..., watched_seconds: _Optional[float] = ..., fence: _Optional[_Union[Fence, str]] = ..., lists_store: bool = ..., grace_seconds: _Optional[float] = ..., max_wait_seconds: _Optional[float] = ..., max_life_seconds: _Optional[float] = ..., max_removal_percent: _Optional[int] = ..., force: bool = ..., dry_run: bool = ..., take_over: bool = ..., adopt: bool = ...) -> None: ...

class CollectionState(_message.Message):
    __slots__ = ["awaited_leases", "batch", "batch_count", "catalog_version", "commit_id", "deleted", "digests", "failed", "has_unknown_predecessor", "held_claim_count", "known_count", "lost", "marker", "missing", "old_claim_count", "other_renewals", "retired", "revived", "step", "task", "uncatalogued", "unknown_references", "wait_seconds", "waiting", "warning"]
    AWAITED_LEASES_FIELD_NUMBER: _ClassVar[int]
    BATCH_COUNT_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    HAS_UNKNOWN_PREDECESSOR_FIELD_NUMBER: _ClassVar[int]
    HELD_CLAIM_COUNT_FIELD_NUMBER: _ClassVar[int]
    KNOWN_COUNT_FIELD_NUMBER: _ClassVar[int]
    LOST_FIELD_NUMBER: _ClassVar[int]
    MARKER_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    OLD_CLAIM_COUNT_FIELD_NUMBER: _ClassVar[int]
    OTHER_RENEWALS_FIELD_NUMBER: _ClassVar[int]
    RETIRED_FIELD_NUMBER: _ClassVar[int]
    REVIVED_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    UNCATALOGUED_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_REFERENCES_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WARNING_FIELD_NUMBER: _ClassVar[int]
    awaited_leases: int
    batch: int
    batch_count: int
    catalog_version: int
    commit_id: bytes
    deleted: int
    digests: _existence_pb2.DigestList
    failed: int
    has_unknown_predecessor: bool
    held_claim_count: int
    known_count: int
    lost: int
    marker: bytes
    missing: int
    old_claim_count: int
    other_renewals: int
    retired: int
    revived: int
    step: int
    task: Task
    uncatalogued: int
    unknown_references: int
    wait_seconds: float
    waiting: int
    warning: str
    def __init__(self, catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., task: _Optional[_Union[Task, str]] = ..., step: _Optional[int] = ..., digests: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., wait_seconds: _Optional[float] = ..., other_renewals: _Optional[int] = ..., marker: _Optional[bytes] = ..., has_unknown_predecessor: bool = ..., known_count: _Optional[int] = ..., batch: _Optional[int] = ..., batch_count: _Optional[int] = ..., retired: _Optional[int] = ..., revived: _Optional[int] = ..., deleted: _Optional[int] = ..., missing: _Optional[int] = ..., lost: _Optional[int] = ..., failed: _Optional[int] = ..., old_claim_count: _Optional[int] = ..., held_claim_count: _Optional[int] = ..., uncatalogued: _Optional[int] = ..., unknown_references: _Optional[int] = ..., awaited_leases: _Optional[int] = ..., waiting: _Optional[int] = ..., warning: _Optional[str] = ...) -> None: ...

class ContinueCollectionRequest(_message.Message):
    __slots__ = ["catalog", "deleted", "listed_count", "marker", "run_id", "seen_commit_id", "seen_version", "step", "stop"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    LISTED_COUNT_FIELD_NUMBER: _ClassVar[int]
    MARKER_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    deleted: _existence_pb2.DigestList
    listed_count: int
    marker: bytes
    run_id: bytes
    seen_commit_id: bytes
    seen_version: int
    step: int
    stop: bool
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., step: _Optional[int] = ..., seen_version: _Optional[int] = ..., seen_commit_id: _Optional[bytes] = ..., listed_count: _Optional[int] = ..., deleted: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., marker: _Optional[bytes] = ..., stop: bool = ...) -> None: ...

class EndCollectionRequest(_message.Message):
    __slots__ = ["catalog", "deletes_have_ended", "run_id"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DELETES_HAVE_ENDED_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    deletes_have_ended: bool
    run_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., deletes_have_ended: bool = ...) -> None: ...

class RenewCollectionRequest(_message.Message):
    __slots__ = ["catalog", "run_id"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    run_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ...) -> None: ...

class SendListingRequest(_message.Message):
    __slots__ = ["catalog", "counts_known", "digests", "listing", "part", "run_id", "step"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    COUNTS_KNOWN_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    LISTING_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    counts_known: bool
    digests: _existence_pb2.DigestList
    listing: Listing
    part: int
    run_id: bytes
    step: int
    def __init__(self, catalog: _Optional[str] = ..., run_id: _Optional[bytes] = ..., listing: _Optional[_Union[Listing, str]] = ..., part: _Optional[int] = ..., digests: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., step: _Optional[int] = ..., counts_known: bool = ...) -> None: ...

class Fence(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Task(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Listing(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
