"""The base class of the JSON models, and the validation of a caller's fields."""

from pydantic import BaseModel, ConfigDict, ValidationError

from retinome.errors import InvalidInputError


class Schema(BaseModel):
    """Base class of the JSON models: finite numbers, and docstrings as field descriptions."""

    model_config = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True)


def parse_fields[Model: BaseModel](model_type: type[Model], /, **values: object) -> Model:
    """Return a `model_type` with the fields `values`, or raise InvalidInputError."""
    try:
        return model_type.model_validate(values)
    except ValidationError as error:
        detail = error.errors()[0]
        name = str(detail["loc"][0])
        message = detail["msg"].removeprefix("Value error, ")
        value = "invalid" if name == "patient_id" else repr(values[name])
        raise InvalidInputError(f"{name} is {value}: {message}.") from None
