"""Pydantic types for the JSON file of a classifier, whose fields include NumPy arrays."""

import hashlib
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError
from pydantic_core import core_schema

from retinome.errors import InvalidInputError
from retinome.types import FloatArray, IntArray

_VERSION_HEX_DIGITS = 12


def _make_array_schema(dtype: type[np.generic]) -> GetPydanticSchema:
    """Return a schema that parses nested lists as an array of `dtype`, and serializes it back."""

    def parse_array(value: Any) -> NDArray[Any]:
        try:
            array = np.asarray(value, dtype=dtype)
        except (TypeError, OverflowError) as error:
            raise ValueError("expected numbers") from error
        if not np.isfinite(array).all():
            raise ValueError("expected finite numbers")
        return array

    serializer = core_schema.plain_serializer_function_ser_schema(lambda array: array.tolist())
    schema = core_schema.no_info_plain_validator_function(parse_array, serialization=serializer)
    return GetPydanticSchema(lambda *_: schema.copy())


FloatArrayField = Annotated[FloatArray, _make_array_schema(np.float64)]
IntArrayField = Annotated[IntArray, _make_array_schema(np.int64)]


class FrozenModel(BaseModel):
    """Base class of the parts of `classifier.json`.

    Field names are part of that format, and the file's hash is the classifier's version.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class VersionedFile(FrozenModel):
    """A model that is stored as a JSON file, whose hash is its version."""

    file_type: ClassVar[str]
    file_origin: ClassVar[str]
    """Names the file that a user should give in place of an invalid one."""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Return the model in the JSON `data`; raise InvalidInputError if it is invalid."""
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            first_error = error.errors()[0]
            location = ".".join(map(str, first_error["loc"])) or "the file"
            raise InvalidInputError(
                f"This is not a {cls.file_type} that this release of Retinome can open "
                f"({location}: {first_error['msg']}). Use {cls.file_origin}."
            ) from error

    def to_bytes(self) -> bytes:
        """Return the model as JSON."""
        # Omitting defaults keeps a file's version when a later release adds a field.
        return self.model_dump_json(exclude_defaults=True).encode()

    @cached_property
    def version(self) -> str:
        """A prefix of the SHA-256 hash of `to_bytes()`."""
        return hashlib.sha256(self.to_bytes()).hexdigest()[:_VERSION_HEX_DIGITS]

    def copy_with(self, **fields: object) -> Self:
        """Return a validated copy with `fields` replaced, which therefore has a new version."""
        # `model_copy` would also copy the cached `version`.
        current_fields = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(current_fields | fields)
