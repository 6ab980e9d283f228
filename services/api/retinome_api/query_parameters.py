"""Rejection of the query parameters that FastAPI would silently ignore."""

from collections import Counter
from collections.abc import Sequence

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params

from retinome.errors import InvalidInputError

_MAX_QUOTED_NAME_LENGTH = 50


def check_query_parameters(request: Request, extra_names: Sequence[str] = ()) -> None:
    """Raise InvalidInputError for an unknown, repeated or empty query parameter of `request`.

    The known ones are those that the route and its dependencies declare, and `extra_names`. An
    empty `cursor` is valid, and selects the first page.
    """
    if not request.query_params:
        return
    fields = get_flat_params(request.scope["route"].dependant)
    declared_names = [field.alias for field in fields if isinstance(field.field_info, params.Query)]
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in declared_names and name not in extra_names:
            raise InvalidInputError(
                f"This endpoint has no query parameter {name[:_MAX_QUOTED_NAME_LENGTH]!r}. "
                f"It accepts {', '.join(declared_names) or 'none'}."
            )
        if count > 1:
            raise InvalidInputError(f"The query parameter {name} is given {count} times. Send one.")
        if not request.query_params[name] and name != "cursor":
            raise InvalidInputError(f"The query parameter {name} is empty. Set it or omit it.")
