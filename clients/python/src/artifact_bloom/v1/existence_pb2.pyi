from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class BatchExistsRequest(_message.Message):
    __slots__ = ["catalog", "catalog_identity", "confirm_store", "consistency", "digests"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    CATALOG_IDENTITY_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_STORE_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    catalog_identity: bytes
    confirm_store: bool
    consistency: Consistency
    digests: DigestList
    def __init__(self, catalog: _Optional[str] = ..., digests: _Optional[_Union[DigestList, _Mapping]] = ..., consistency: _Optional[_Union[Consistency, _Mapping]] = ..., confirm_store: bool = ..., catalog_identity: _Optional[bytes] = ...) -> None: ...

class BatchExistsResponse(_message.Message):
    __slots__ = ["catalog_version", "commit_id", "exists"]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    EXISTS_FIELD_NUMBER: _ClassVar[int]
    catalog_version: int
    commit_id: bytes
    exists: _containers.RepeatedScalarFieldContainer[bool]
    def __init__(self, exists: _Optional[_Iterable[bool]] = ..., catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ...) -> None: ...

class Consistency(_message.Message):
    __slots__ = ["at_least_version", "at_version", "commit_id", "latest", "leased"]
    AT_LEAST_VERSION_FIELD_NUMBER: _ClassVar[int]
    AT_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    LATEST_FIELD_NUMBER: _ClassVar[int]
    LEASED_FIELD_NUMBER: _ClassVar[int]
    at_least_version: int
    at_version: int
    commit_id: bytes
    latest: bool
    leased: bool
    def __init__(self, at_least_version: _Optional[int] = ..., at_version: _Optional[int] = ..., latest: bool = ..., commit_id: _Optional[bytes] = ..., leased: bool = ...) -> None: ...

class DigestList(_message.Message):
    __slots__ = ["algorithm", "digest_size", "keys", "packed", "texts"]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    DIGEST_SIZE_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    algorithm: str
    digest_size: int
    keys: _containers.RepeatedCompositeFieldContainer[Key]
    packed: bytes
    texts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, packed: _Optional[bytes] = ..., texts: _Optional[_Iterable[str]] = ..., keys: _Optional[_Iterable[_Union[Key, _Mapping]]] = ..., algorithm: _Optional[str] = ..., digest_size: _Optional[int] = ...) -> None: ...

class ExistsRequest(_message.Message):
    __slots__ = ["catalog", "catalog_identity", "confirm_store", "consistency", "digest", "digest_text", "key"]
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    CATALOG_IDENTITY_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_STORE_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    DIGEST_TEXT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    catalog: str
    catalog_identity: bytes
    confirm_store: bool
    consistency: Consistency
    digest: bytes
    digest_text: str
    key: Key
    def __init__(self, catalog: _Optional[str] = ..., digest: _Optional[bytes] = ..., digest_text: _Optional[str] = ..., key: _Optional[_Union[Key, _Mapping]] = ..., consistency: _Optional[_Union[Consistency, _Mapping]] = ..., confirm_store: bool = ..., catalog_identity: _Optional[bytes] = ...) -> None: ...

class ExistsResponse(_message.Message):
    __slots__ = ["catalog_version", "commit_id", "exists"]
    CATALOG_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    EXISTS_FIELD_NUMBER: _ClassVar[int]
    catalog_version: int
    commit_id: bytes
    exists: bool
    def __init__(self, exists: bool = ..., catalog_version: _Optional[int] = ..., commit_id: _Optional[bytes] = ...) -> None: ...

class Key(_message.Message):
    __slots__ = ["parts"]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, parts: _Optional[_Iterable[str]] = ...) -> None: ...
