from artifact_bloom.v1 import existence_pb2 as _existence_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
IMPORT_MODE_ADD: ImportMode
IMPORT_MODE_REMOVE: ImportMode
IMPORT_MODE_REPLACE: ImportMode
IMPORT_MODE_UNSPECIFIED: ImportMode

class AnswerCounts(_message.Message):
    __slots__ = ["cache_hits", "false_positives", "lookups_saved_ratio", "maybes", "negatives", "observed_fpp", "unfiltered"]
    CACHE_HITS_FIELD_NUMBER: _ClassVar[int]
    FALSE_POSITIVES_FIELD_NUMBER: _ClassVar[int]
    LOOKUPS_SAVED_RATIO_FIELD_NUMBER: _ClassVar[int]
    MAYBES_FIELD_NUMBER: _ClassVar[int]
    NEGATIVES_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FPP_FIELD_NUMBER: _ClassVar[int]
    UNFILTERED_FIELD_NUMBER: _ClassVar[int]
    cache_hits: int
    false_positives: int
    lookups_saved_ratio: float
    maybes: int
    negatives: int
    observed_fpp: float
    unfiltered: int
    def __init__(self, negatives: _Optional[int] = ..., maybes: _Optional[int] = ..., unfiltered: _Optional[int] = ..., false_positives: _Optional[int] = ..., observed_fpp: _Optional[float] = ..., lookups_saved_ratio: _Optional[float] = ..., cache_hits: _Optional[int] = ...) -> None: ...

class AttachmentStatus(_message.Message):
    __slots__ = ["digest_sql", "dirty_reason", "journal_lag_seconds", "skipped_rows", "state", "table", "where_sql"]
    DIGEST_SQL_FIELD_NUMBER: _ClassVar[int]
    DIRTY_REASON_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_LAG_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_ROWS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    WHERE_SQL_FIELD_NUMBER: _ClassVar[int]
    digest_sql: str
    dirty_reason: str
    journal_lag_seconds: float
    skipped_rows: int
    state: str
    table: str
    where_sql: str
    def __init__(self, table: _Optional[str] = ..., state: _Optional[str] = ..., skipped_rows: _Optional[int] = ..., journal_lag_seconds: _Optional[float] = ..., digest_sql: _Optional[str] = ..., where_sql: _Optional[str] = ..., dirty_reason: _Optional[str] = ...) -> None: ...

class CacheStatus(_message.Message):
    __slots__ = ["complete", "digest_count", "file", "size_bytes"]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_COUNT_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    complete: bool
    digest_count: int
    file: DigestFileStatus
    size_bytes: int
    def __init__(self, digest_count: _Optional[int] = ..., size_bytes: _Optional[int] = ..., complete: bool = ..., file: _Optional[_Union[DigestFileStatus, _Mapping]] = ...) -> None: ...

class CatalogStatus(_message.Message):
    __slots__ = ["algorithm", "answers", "attachment", "cache", "catalog_version", "collection", "commit_id", "digest_count", "feed", "filter", "identity", "key_normalization", "last_sync_time", "lock", "name", "problem", "scanning", "state", "waiting_writes"]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    ATTACHMENT_FIELD_NUMBER: _ClassVar[int]
    CACHE_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    DIGEST_COUNT_FIELD_NUMBER: _ClassVar[int]
    FEED_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    KEY_NORMALIZATION_FIELD_NUMBER: _ClassVar[int]
    LAST_SYNC_TIME_FIELD_NUMBER: _ClassVar[int]
    LOCK_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    SCANNING_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    WAITING_WRITES_FIELD_NUMBER: _ClassVar[int]
    algorithm: str
    answers: AnswerCounts
    attachment: AttachmentStatus
    cache: CacheStatus
    catalog_version: int
    collection: CollectionStatus
    commit_id: bytes
    digest_count: int
    feed: FeedStatus
    filter: FilterStatus
    identity: bytes
    key_normalization: str
    last_sync_time: float
    lock: LockStatus
    name: str
    problem: str
    scanning: bool
    state: str
    waiting_writes: int
    def __init__(self, name: _Optional[str] = ..., catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., digest_count: _Optional[int] = ..., key_normalization: _Optional[str] = ..., state: _Optional[str] = ..., problem: _Optional[str] = ..., scanning: bool = ..., filter: _Optional[_Union[FilterStatus, _Mapping]] = ..., attachment: _Optional[_Union[AttachmentStatus, _Mapping]] = ..., answers: _Optional[_Union[AnswerCounts, _Mapping]] = ..., cache: _Optional[_Union[CacheStatus, _Mapping]] = ..., waiting_writes: _Optional[int] = ..., lock: _Optional[_Union[LockStatus, _Mapping]] = ..., feed: _Optional[_Union[FeedStatus, _Mapping]] = ..., identity: _Optional[bytes] = ..., collection: _Optional[_Union[CollectionStatus, _Mapping]] = ..., last_sync_time: _Optional[float] = ..., algorithm: _Optional[str] = ...) -> None: ...

class CollectionStatus(_message.Message):
    __slots__ = ["claimed_digests", "claims_held_seconds", "collecting", "collector", "deleted_total", "last_success_time", "lost_digests", "oldest_lease_age_seconds", "open_leases", "phase", "restored", "retired_digests", "run_age_seconds", "task_age_seconds"]
    CLAIMED_DIGESTS_FIELD_NUMBER: _ClassVar[int]
    CLAIMS_HELD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    COLLECTING_FIELD_NUMBER: _ClassVar[int]
    COLLECTOR_FIELD_NUMBER: _ClassVar[int]
    DELETED_TOTAL_FIELD_NUMBER: _ClassVar[int]
    LAST_SUCCESS_TIME_FIELD_NUMBER: _ClassVar[int]
    LOST_DIGESTS_FIELD_NUMBER: _ClassVar[int]
    OLDEST_LEASE_AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    OPEN_LEASES_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    RESTORED_FIELD_NUMBER: _ClassVar[int]
    RETIRED_DIGESTS_FIELD_NUMBER: _ClassVar[int]
    RUN_AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TASK_AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    claimed_digests: int
    claims_held_seconds: float
    collecting: bool
    collector: str
    deleted_total: int
    last_success_time: float
    lost_digests: int
    oldest_lease_age_seconds: float
    open_leases: int
    phase: str
    restored: bool
    retired_digests: int
    run_age_seconds: float
    task_age_seconds: float
    def __init__(self, open_leases: _Optional[int] = ..., oldest_lease_age_seconds: _Optional[float] = ..., retired_digests: _Optional[int] = ..., claimed_digests: _Optional[int] = ..., collecting: bool = ..., collector: _Optional[str] = ..., phase: _Optional[str] = ..., run_age_seconds: _Optional[float] = ..., task_age_seconds: _Optional[float] = ..., last_success_time: _Optional[float] = ..., deleted_total: _Optional[int] = ..., lost_digests: _Optional[int] = ..., claims_held_seconds: _Optional[float] = ..., restored: bool = ...) -> None: ...

class CreateCatalogRequest(_message.Message):
    __slots__ = ["algorithm", "catalog", "key_normalization"]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    KEY_NORMALIZATION_FIELD_NUMBER: _ClassVar[int]
    algorithm: str
    catalog: str
    key_normalization: str
    def __init__(self, catalog: _Optional[str] = ..., key_normalization: _Optional[str] = ..., algorithm: _Optional[str] = ...) -> None: ...

class CreateCatalogResponse(_message.Message):
    __slots__ = ["created", "status"]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    created: bool
    status: CatalogStatus
    def __init__(self, created: bool = ..., status: _Optional[_Union[CatalogStatus, _Mapping]] = ...) -> None: ...

class DeleteCatalogRequest(_message.Message):
    __slots__ = ["catalog", "force"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    force: bool
    def __init__(self, catalog: _Optional[str] = ..., force: bool = ...) -> None: ...

class DeleteCatalogResponse(_message.Message):
    __slots__ = ["digest_count"]
    DIGEST_COUNT_FIELD_NUMBER: _ClassVar[int]
    digest_count: int
    def __init__(self, digest_count: _Optional[int] = ...) -> None: ...

class DigestFileStatus(_message.Message):
    __slots__ = ["answers_reads", "catalog_version", "memory_bytes", "size_bytes", "unmerged_changes"]
    ANSWERS_READS_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    UNMERGED_CHANGES_FIELD_NUMBER: _ClassVar[int]
    answers_reads: bool
    catalog_version: int
    memory_bytes: int
    size_bytes: int
    unmerged_changes: int
    def __init__(self, catalog_version: _Optional[int] = ..., size_bytes: _Optional[int] = ..., unmerged_changes: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., answers_reads: bool = ...) -> None: ...

class EndFeedRequest(_message.Message):
    __slots__ = ["catalog"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    def __init__(self, catalog: _Optional[str] = ...) -> None: ...

class EndFeedResponse(_message.Message):
    __slots__ = ["ended"]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    ended: bool
    def __init__(self, ended: bool = ...) -> None: ...

class ExportRequest(_message.Message):
    __slots__ = ["catalog", "catalog_identity", "consistency"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    CATALOG_IDENTITY_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    catalog_identity: bytes
    consistency: _existence_pb2.Consistency
    def __init__(self, catalog: _Optional[str] = ..., consistency: _Optional[_Union[_existence_pb2.Consistency, _Mapping]] = ..., catalog_identity: _Optional[bytes] = ...) -> None: ...

class ExportResponse(_message.Message):
    __slots__ = ["algorithm", "catalog_version", "commit_id", "digest_count", "digest_size", "packed"]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    DIGEST_COUNT_FIELD_NUMBER: _ClassVar[int]
    DIGEST_SIZE_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    algorithm: str
    catalog_version: int
    commit_id: bytes
    digest_count: int
    digest_size: int
    packed: bytes
    def __init__(self, catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., digest_count: _Optional[int] = ..., packed: _Optional[bytes] = ..., algorithm: _Optional[str] = ..., digest_size: _Optional[int] = ...) -> None: ...

class FeedStatus(_message.Message):
    __slots__ = ["drift_added", "drift_removed", "last_event_time", "last_sync_added", "last_sync_listed", "last_sync_removed", "last_sync_skipped", "last_sync_time", "last_sync_unmatched", "refused_events", "source", "syncing", "unmatched_advice"]
    DRIFT_ADDED_FIELD_NUMBER: _ClassVar[int]
    DRIFT_REMOVED_FIELD_NUMBER: _ClassVar[int]
    LAST_EVENT_TIME_FIELD_NUMBER: _ClassVar[int]
    LAST_SYNC_ADDED_FIELD_NUMBER: _ClassVar[int]
    LAST_SYNC_LISTED_FIELD_NUMBER: _ClassVar[int]
    LAST_SYNC_REMOVED_FIELD_NUMBER: _ClassVar[int]
    LAST_SYNC_SKIPPED_FIELD_NUMBER: _ClassVar[int]
    LAST_SYNC_TIME_FIELD_NUMBER: _ClassVar[int]
    LAST_SYNC_UNMATCHED_FIELD_NUMBER: _ClassVar[int]
    REFUSED_EVENTS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SYNCING_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_ADVICE_FIELD_NUMBER: _ClassVar[int]
    drift_added: int
    drift_removed: int
    last_event_time: float
    last_sync_added: int
    last_sync_listed: int
    last_sync_removed: int
    last_sync_skipped: int
    last_sync_time: float
    last_sync_unmatched: int
    refused_events: int
    source: str
    syncing: bool
    unmatched_advice: str
    def __init__(self, source: _Optional[str] = ..., syncing: bool = ..., last_sync_time: _Optional[float] = ..., last_sync_listed: _Optional[int] = ..., last_sync_skipped: _Optional[int] = ..., last_sync_added: _Optional[int] = ..., last_sync_removed: _Optional[int] = ..., drift_added: _Optional[int] = ..., drift_removed: _Optional[int] = ..., last_event_time: _Optional[float] = ..., last_sync_unmatched: _Optional[int] = ..., unmatched_advice: _Optional[str] = ..., refused_events: _Optional[int] = ...) -> None: ...

class FilterStatus(_message.Message):
    __slots__ = ["age_seconds", "catalog_version", "expected_items", "fill_ratio", "hash_count", "inserted_items", "kind", "modelled_fpp", "size_bytes", "target_fpp"]
    AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    FILL_RATIO_FIELD_NUMBER: _ClassVar[int]
    HASH_COUNT_FIELD_NUMBER: _ClassVar[int]
    INSERTED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MODELLED_FPP_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    TARGET_FPP_FIELD_NUMBER: _ClassVar[int]
    age_seconds: float
    catalog_version: int
    expected_items: int
    fill_ratio: float
    hash_count: int
    inserted_items: int
    kind: str
    modelled_fpp: float
    size_bytes: int
    target_fpp: float
    def __init__(self, kind: _Optional[str] = ..., catalog_version: _Optional[int] = ..., size_bytes: _Optional[int] = ..., hash_count: _Optional[int] = ..., expected_items: _Optional[int] = ..., inserted_items: _Optional[int] = ..., fill_ratio: _Optional[float] = ..., target_fpp: _Optional[float] = ..., modelled_fpp: _Optional[float] = ..., age_seconds: _Optional[float] = ...) -> None: ...

class GetBaseRequest(_message.Message):
    __slots__ = ["catalog"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    def __init__(self, catalog: _Optional[str] = ...) -> None: ...

class GetBaseResponse(_message.Message):
    __slots__ = ["catalog_version", "commit_id", "repeat_count"]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    REPEAT_COUNT_FIELD_NUMBER: _ClassVar[int]
    catalog_version: int
    commit_id: bytes
    repeat_count: int
    def __init__(self, catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., repeat_count: _Optional[int] = ...) -> None: ...

class GetStatusRequest(_message.Message):
    __slots__ = ["catalog"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    def __init__(self, catalog: _Optional[str] = ...) -> None: ...

class GetStatusResponse(_message.Message):
    __slots__ = ["catalogs", "database_size_bytes", "database_up", "server_version"]
    CATALOGS_FIELD_NUMBER: _ClassVar[int]
    DATABASE_SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DATABASE_UP_FIELD_NUMBER: _ClassVar[int]
    SERVER_VERSION_FIELD_NUMBER: _ClassVar[int]
    catalogs: _containers.RepeatedCompositeFieldContainer[CatalogStatus]
    database_size_bytes: int
    database_up: bool
    server_version: str
    def __init__(self, server_version: _Optional[str] = ..., database_up: bool = ..., catalogs: _Optional[_Iterable[_Union[CatalogStatus, _Mapping]]] = ..., database_size_bytes: _Optional[int] = ...) -> None: ...

class ImportCommit(_message.Message):
    __slots__ = ["digest_count"]
    DIGEST_COUNT_FIELD_NUMBER: _ClassVar[int]
    digest_count: int
    def __init__(self, digest_count: _Optional[int] = ...) -> None: ...

class ImportHeader(_message.Message):
    __slots__ = ["base_commit_id", "base_repeat_count", "base_version", "catalog", "catalog_identity", "dry_run", "force", "in_parts", "mode", "write_id"]
    BASE_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    BASE_REPEAT_COUNT_FIELD_NUMBER: _ClassVar[int]
    BASE_VERSION_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    CATALOG_IDENTITY_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    IN_PARTS_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    WRITE_ID_FIELD_NUMBER: _ClassVar[int]
    base_commit_id: bytes
    base_repeat_count: int
    base_version: int
    catalog: str
    catalog_identity: bytes
    dry_run: bool
    force: bool
    in_parts: bool
    mode: ImportMode
    write_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., mode: _Optional[_Union[ImportMode, str]] = ..., dry_run: bool = ..., force: bool = ..., base_version: _Optional[int] = ..., base_commit_id: _Optional[bytes] = ..., base_repeat_count: _Optional[int] = ..., write_id: _Optional[bytes] = ..., catalog_identity: _Optional[bytes] = ..., in_parts: bool = ...) -> None: ...

class ImportRequest(_message.Message):
    __slots__ = ["commit", "digests", "header"]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    commit: ImportCommit
    digests: _existence_pb2.DigestList
    header: ImportHeader
    def __init__(self, header: _Optional[_Union[ImportHeader, _Mapping]] = ..., digests: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., commit: _Optional[_Union[ImportCommit, _Mapping]] = ...) -> None: ...

class ImportResponse(_message.Message):
    __slots__ = ["added", "catalog_version", "commit_id", "left_out", "removed", "warning", "write_id"]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    WARNING_FIELD_NUMBER: _ClassVar[int]
    WRITE_ID_FIELD_NUMBER: _ClassVar[int]
    added: int
    catalog_version: int
    commit_id: bytes
    left_out: int
    removed: int
    warning: str
    write_id: bytes
    def __init__(self, catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., added: _Optional[int] = ..., removed: _Optional[int] = ..., warning: _Optional[str] = ..., write_id: _Optional[bytes] = ..., left_out: _Optional[int] = ...) -> None: ...

class LockStatus(_message.Message):
    __slots__ = ["held_seconds", "holder"]
    HELD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    held_seconds: float
    holder: str
    def __init__(self, holder: _Optional[str] = ..., held_seconds: _Optional[float] = ...) -> None: ...

class LogEntry(_message.Message):
    __slots__ = ["added", "catalog_version", "commit_id", "digest_count", "dropped", "origin", "removed", "time"]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    DIGEST_COUNT_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    added: int
    catalog_version: int
    commit_id: bytes
    digest_count: int
    dropped: bool
    origin: str
    removed: int
    time: float
    def __init__(self, dropped: bool = ..., catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., time: _Optional[float] = ..., digest_count: _Optional[int] = ..., added: _Optional[int] = ..., removed: _Optional[int] = ..., origin: _Optional[str] = ...) -> None: ...

class LogRequest(_message.Message):
    __slots__ = ["below_version", "catalog", "limit"]
    BELOW_VERSION_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    below_version: int
    catalog: str
    limit: int
    def __init__(self, catalog: _Optional[str] = ..., below_version: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class LogResponse(_message.Message):
    __slots__ = ["entries"]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[LogEntry]
    def __init__(self, entries: _Optional[_Iterable[_Union[LogEntry, _Mapping]]] = ...) -> None: ...

class RebuildRequest(_message.Message):
    __slots__ = ["catalog"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    def __init__(self, catalog: _Optional[str] = ...) -> None: ...

class RebuildResponse(_message.Message):
    __slots__ = ["status"]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    status: CatalogStatus
    def __init__(self, status: _Optional[_Union[CatalogStatus, _Mapping]] = ...) -> None: ...

class SyncRequest(_message.Message):
    __slots__ = ["catalog", "dry_run", "force"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    dry_run: bool
    force: bool
    def __init__(self, catalog: _Optional[str] = ..., dry_run: bool = ..., force: bool = ...) -> None: ...

class SyncResponse(_message.Message):
    __slots__ = ["added", "catalog_version", "commit_id", "listed", "phase", "removed", "skipped", "unmatched", "unmatched_advice", "warning"]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    LISTED_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_ADVICE_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_FIELD_NUMBER: _ClassVar[int]
    WARNING_FIELD_NUMBER: _ClassVar[int]
    added: int
    catalog_version: int
    commit_id: bytes
    listed: int
    phase: str
    removed: int
    skipped: int
    unmatched: int
    unmatched_advice: str
    warning: str
    def __init__(self, phase: _Optional[str] = ..., listed: _Optional[int] = ..., catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., added: _Optional[int] = ..., removed: _Optional[int] = ..., skipped: _Optional[int] = ..., unmatched: _Optional[int] = ..., unmatched_advice: _Optional[str] = ..., warning: _Optional[str] = ...) -> None: ...

class UpdateRequest(_message.Message):
    __slots__ = ["add", "catalog", "remove", "write_id"]
    ADD_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    WRITE_ID_FIELD_NUMBER: _ClassVar[int]
    add: _existence_pb2.DigestList
    catalog: str
    remove: _existence_pb2.DigestList
    write_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., add: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., remove: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., write_id: _Optional[bytes] = ...) -> None: ...

class UpdateResponse(_message.Message):
    __slots__ = ["added", "catalog_version", "commit_id", "removed", "write_id"]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    WRITE_ID_FIELD_NUMBER: _ClassVar[int]
    added: int
    catalog_version: int
    commit_id: bytes
    removed: int
    write_id: bytes
    def __init__(self, catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., added: _Optional[int] = ..., removed: _Optional[int] = ..., write_id: _Optional[bytes] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ["catalog", "since_commit_id", "since_version", "stop_at_head"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    SINCE_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SINCE_VERSION_FIELD_NUMBER: _ClassVar[int]
    STOP_AT_HEAD_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    since_commit_id: bytes
    since_version: int
    stop_at_head: bool
    def __init__(self, catalog: _Optional[str] = ..., since_version: _Optional[int] = ..., since_commit_id: _Optional[bytes] = ..., stop_at_head: bool = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ["added", "algorithm", "catalog_version", "commit_id", "continues", "digest_size", "removed"]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_SIZE_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    added: bytes
    algorithm: str
    catalog_version: int
    commit_id: bytes
    continues: bool
    digest_size: int
    removed: bytes
    def __init__(self, catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., added: _Optional[bytes] = ..., removed: _Optional[bytes] = ..., continues: bool = ..., algorithm: _Optional[str] = ..., digest_size: _Optional[int] = ...) -> None: ...

class ImportMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
