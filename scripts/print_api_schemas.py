"""Print the OpenAPI schemas as one JSON Schema, from which `npm run types` makes TypeScript types.

Usage: python -m scripts.print_api_schemas
"""

import json

from fastapi import FastAPI

from retinome_api.routes import ROUTERS


def build_json_schema():
    """Return a JSON Schema whose `definitions` are the models of the API."""
    app = FastAPI()
    for router in ROUTERS:
        app.include_router(router)
    definitions = app.openapi()["components"]["schemas"]
    for definition in definitions.values():
        properties = definition.get("properties", {})
        # A response includes the fields that have their default value.
        definition["required"] = list(properties)
        for schema in properties.values():
            schema.pop("title", None)  # Each title would become a type alias.
            if "$ref" in schema:  # A reference with other keywords would become a duplicate type.
                for keyword in schema.keys() - {"$ref"}:
                    del schema[keyword]
    return {"title": "Api", "type": "object", "definitions": definitions}


if __name__ == "__main__":
    print(json.dumps(build_json_schema()).replace("#/components/schemas/", "#/definitions/"))
