from artifact_bloom.v1 import existence_pb2 as _existence_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AddUnderLeaseRequest(_message.Message):
    __slots__ = ["catalog", "digests", "lease_id", "put_again", "seen_commit_id", "seen_version", "stamp", "write_id"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    PUT_AGAIN_FIELD_NUMBER: _ClassVar[int]
    SEEN_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    STAMP_FIELD_NUMBER: _ClassVar[int]
    WRITE_ID_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    digests: _existence_pb2.DigestList
    lease_id: bytes
    put_again: _existence_pb2.DigestList
    seen_commit_id: bytes
    seen_version: int
    stamp: int
    write_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., lease_id: _Optional[bytes] = ..., seen_version: _Optional[int] = ..., seen_commit_id: _Optional[bytes] = ..., digests: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., stamp: _Optional[int] = ..., write_id: _Optional[bytes] = ..., put_again: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ...) -> None: ...

class AddUnderLeaseResponse(_message.Message):
    __slots__ = ["added", "catalog_version", "claimed", "commit_id", "put_again", "stamp", "write_id"]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    CLAIMED_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    PUT_AGAIN_FIELD_NUMBER: _ClassVar[int]
    STAMP_FIELD_NUMBER: _ClassVar[int]
    WRITE_ID_FIELD_NUMBER: _ClassVar[int]
    added: int
    catalog_version: int
    claimed: _existence_pb2.DigestList
    commit_id: bytes
    put_again: _existence_pb2.DigestList
    stamp: int
    write_id: bytes
    def __init__(self, catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., added: _Optional[int] = ..., put_again: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., claimed: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., stamp: _Optional[int] = ..., write_id: _Optional[bytes] = ...) -> None: ...

class CloseLeaseRequest(_message.Message):
    __slots__ = ["catalog", "lease_id", "seen_commit_id", "seen_version"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    lease_id: bytes
    seen_commit_id: bytes
    seen_version: int
    def __init__(self, catalog: _Optional[str] = ..., lease_id: _Optional[bytes] = ..., seen_version: _Optional[int] = ..., seen_commit_id: _Optional[bytes] = ...) -> None: ...

class CloseLeaseResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class LeaseInfo(_message.Message):
    __slots__ = ["age_seconds", "expires_in_seconds", "holder", "lease_id"]
    AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    age_seconds: float
    expires_in_seconds: float
    holder: str
    lease_id: bytes
    def __init__(self, lease_id: _Optional[bytes] = ..., holder: _Optional[str] = ..., age_seconds: _Optional[float] = ..., expires_in_seconds: _Optional[float] = ...) -> None: ...

class ListLeasesRequest(_message.Message):
    __slots__ = ["catalog"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    def __init__(self, catalog: _Optional[str] = ...) -> None: ...

class ListLeasesResponse(_message.Message):
    __slots__ = ["leases", "open_count"]
    LEASES_FIELD_NUMBER: _ClassVar[int]
    OPEN_COUNT_FIELD_NUMBER: _ClassVar[int]
    leases: _containers.RepeatedCompositeFieldContainer[LeaseInfo]
    open_count: int
    def __init__(self, leases: _Optional[_Iterable[_Union[LeaseInfo, _Mapping]]] = ..., open_count: _Optional[int] = ...) -> None: ...

class OpenLeaseRequest(_message.Message):
    __slots__ = ["catalog", "holder", "lease_id", "ttl_seconds"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    TTL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    holder: str
    lease_id: bytes
    ttl_seconds: float
    def __init__(self, catalog: _Optional[str] = ..., lease_id: _Optional[bytes] = ..., ttl_seconds: _Optional[float] = ..., holder: _Optional[str] = ...) -> None: ...

class OpenLeaseResponse(_message.Message):
    __slots__ = ["catalog_identity", "catalog_version", "commit_id", "expires_in_seconds", "lease_id", "stamp"]
    CATALOG_IDENTITY_FIELD_NUMBER: _ClassVar[int]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    STAMP_FIELD_NUMBER: _ClassVar[int]
    catalog_identity: bytes
    catalog_version: int
    commit_id: bytes
    expires_in_seconds: float
    lease_id: bytes
    stamp: int
    def __init__(self, lease_id: _Optional[bytes] = ..., catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ..., catalog_identity: _Optional[bytes] = ..., stamp: _Optional[int] = ..., expires_in_seconds: _Optional[float] = ...) -> None: ...

class RenewLeaseRequest(_message.Message):
    __slots__ = ["catalog", "lease_id"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    lease_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., lease_id: _Optional[bytes] = ...) -> None: ...

class RenewLeaseResponse(_message.Message):
    __slots__ = ["expires_in_seconds", "stamp"]
    EXPIRES_IN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    STAMP_FIELD_NUMBER: _ClassVar[int]
    expires_in_seconds: float
    stamp: int
    def __init__(self, stamp: _Optional[int] = ..., expires_in_seconds: _Optional[float] = ...) -> None: ...

class ReserveUnderLeaseRequest(_message.Message):
    __slots__ = ["catalog", "digests", "lease_id"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    digests: _existence_pb2.DigestList
    lease_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., lease_id: _Optional[bytes] = ..., digests: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ...) -> None: ...

class ReserveUnderLeaseResponse(_message.Message):
    __slots__ = ["claimed", "stamp"]
    CLAIMED_FIELD_NUMBER: _ClassVar[int]
    STAMP_FIELD_NUMBER: _ClassVar[int]
    claimed: _existence_pb2.DigestList
    stamp: int
    def __init__(self, claimed: _Optional[_Union[_existence_pb2.DigestList, _Mapping]] = ..., stamp: _Optional[int] = ...) -> None: ...

class RevokeLeasesRequest(_message.Message):
    __slots__ = ["all", "catalog", "lease_id"]
    ALL_FIELD_NUMBER: _ClassVar[int]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    all: bool
    catalog: str
    lease_id: bytes
    def __init__(self, catalog: _Optional[str] = ..., lease_id: _Optional[bytes] = ..., all: bool = ...) -> None: ...

class RevokeLeasesResponse(_message.Message):
    __slots__ = ["revoked", "stopped_collector"]
    REVOKED_FIELD_NUMBER: _ClassVar[int]
    STOPPED_COLLECTOR_FIELD_NUMBER: _ClassVar[int]
    revoked: int
    stopped_collector: bool
    def __init__(self, revoked: _Optional[int] = ..., stopped_collector: bool = ...) -> None: ...
