"""What generated clients take from `openapi.json`: operations, parameters and schemas."""

from testkit.deployment import Deployment

PROSE_KEYS = {"description", "summary", "example", "examples", "version"}


def remove_prose(node, parent_key=None):
    """Return `node` without PROSE_KEYS, except where they are the names of properties."""
    if isinstance(node, list):
        return [remove_prose(child) for child in node]
    if not isinstance(node, dict):
        return node
    return {
        key: remove_prose(child, key)
        for key, child in node.items()
        if parent_key == "properties" or key not in PROSE_KEYS
    }


def test_openapi_contract_is_unchanged(tmp_path, load_expected):
    with Deployment(tmp_path, fake_pipeline=True) as deployment:
        deployment.start_server()
        actual = remove_prose(deployment.client.get("/openapi.json").json())
    assert actual == load_expected("openapi", actual)
