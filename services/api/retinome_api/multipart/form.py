"""A multipart form of validated fields and spooled files: its parser and its OpenAPI schema."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, get_origin

from fastapi import Request
from pydantic import BaseModel, ValidationError

from retinome.errors import InvalidInputError
from retinome.inputs.uploads import Upload
from retinome_api.multipart.spool import FORM_MEDIA_TYPE, FormPart, spool_parts
from retinome_api.problems import make_validation_error

_MAX_QUOTED_NAME_LENGTH = 50
_DEFAULT_MAX_FILE_COUNT = 10


@dataclass(frozen=True)
class MultipartForm[Fields: BaseModel]:
    """The parts that a route accepts."""

    field_model: type[Fields]
    """Validates the text parts."""
    file_descriptions: Mapping[str, str]
    """The OpenAPI description of each file part, by part name."""
    allow_repeated_files: bool = False
    is_optional: bool = False
    """Whether the body may also be empty or URL-encoded, as no file is required."""
    max_field_bytes: int = 1000

    @asynccontextmanager
    async def parse_request(
        self, request: Request, max_file_count: int = _DEFAULT_MAX_FILE_COUNT
    ) -> AsyncIterator[tuple[Fields, dict[str, list[Upload]]]]:
        """Yield the fields of `request` and its uploads by part name, readable in the block.

        Raises InvalidInputError for an unknown, repeated or invalid part.
        """
        async with spool_parts(request, max_file_count, is_optional=self.is_optional) as parts:
            values: dict[str, Any] = {}
            uploads: dict[str, list[Upload]] = {}
            for part in parts:
                self._validate_part(part, is_repeated=part.name in values or part.name in uploads)
                if part.name in self.file_descriptions:
                    uploads.setdefault(part.name, []).append(part.content)
                elif part.content.size == 0:
                    continue
                elif self._is_list_field(part.name):
                    values.setdefault(part.name, []).append(
                        _decode_field(part, self.max_field_bytes)
                    )
                else:
                    values[part.name] = _decode_field(part, self.max_field_bytes)
            try:
                fields = self.field_model(**values)
            except ValidationError as error:
                raise make_validation_error(error.errors()) from error
            yield fields, uploads

    @asynccontextmanager
    async def parse_form_or_json(
        self, request: Request
    ) -> AsyncIterator[tuple[Fields, dict[str, list[Upload]]]]:
        """Yield what `parse_request` does. A JSON body has the fields, and no uploads."""
        if not request.headers.get("content-type", "").lower().startswith("application/json"):
            async with self.parse_request(request) as form:
                yield form
            return
        try:
            fields = self.field_model.model_validate_json(await request.body())
        except ValidationError as error:
            raise make_validation_error(error.errors()) from error
        yield fields, {}

    def describe_request_body(
        self, other_content: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Return a route's `openapi_extra`. `other_content` adds alternatives, by media type."""
        model_schema = self.field_model.model_json_schema()
        file_schema: dict[str, Any] = {"type": "string", "format": "binary"}
        if self.allow_repeated_files:
            file_schema = {"type": "array", "items": file_schema}
        file_properties = [
            (name, {**file_schema, "description": description})
            for name, description in self.file_descriptions.items()
        ]
        # Swagger UI shows the main file first, then the fields, then the optional files.
        properties: dict[str, Any] = dict(file_properties[:1])
        for name, field_schema in model_schema["properties"].items():
            [non_null_schema, *_] = field_schema.pop("anyOf", [{}])
            # Without an empty example, Swagger UI fills the field with a generated value.
            example = field_schema.pop("default", None) or ([] if self._is_list_field(name) else "")
            properties[name] = {**field_schema, **non_null_schema, "example": example}
        properties.update(file_properties[1:])
        form_schema = {
            "type": "object",
            "properties": properties,
            "required": model_schema.get("required", []),
        }
        content = {FORM_MEDIA_TYPE: {"schema": form_schema}, **(other_content or {})}
        return {"requestBody": {"required": not self.is_optional, "content": content}}

    def _validate_part(self, part: FormPart, *, is_repeated: bool) -> None:
        name = part.name
        valid_names = (*self.file_descriptions, *self.field_model.model_fields)
        if name not in valid_names:
            raise InvalidInputError(
                f"The form has no part named {name[:_MAX_QUOTED_NAME_LENGTH]!r}. "
                f"Valid names are: {', '.join(valid_names)}."
            )
        expects_file = name in self.file_descriptions
        if expects_file and not part.is_file:
            raise InvalidInputError(
                f"{name} must be a file with a file name, as `curl -F {name}=@FILE` sends it."
            )
        is_repeatable = self.allow_repeated_files if expects_file else self._is_list_field(name)
        if is_repeated and not is_repeatable:
            raise InvalidInputError(f"{name} is given twice. Send it once in each request.")

    def _is_list_field(self, name: str) -> bool:
        return get_origin(self.field_model.model_fields[name].annotation) is list


def _decode_field(part: FormPart, max_bytes: int) -> str:
    if part.content.size > max_bytes:
        raise InvalidInputError(
            f"{part.name} has {part.content.size:,} bytes, and the limit is {max_bytes:,}."
        )
    try:
        return part.content.read().decode()
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{part.name} is not UTF-8 text. Send it as UTF-8.") from error
