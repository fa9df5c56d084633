"""The OpenAPI description of `tagmend serve`, for the model that it serves."""

from importlib.metadata import version

from tagmend.server.model.api import (
    MAX_BYTES,
    MAX_ROWS,
    MAX_TAG_LENGTH,
    MAX_TAGS,
    Json,
    ModelApi,
)

_STRING, _NUMBER, _INTEGER, _BOOLEAN = (
    {"type": name} for name in ("string", "number", "integer", "boolean")
)
_ANY_TAGS: Json = {"tags": {}}
_REFUSALS = {
    "400": "The request can't be answered. The text says why.",
    "403": "The token is absent or wrong, or the request comes from another site.",
    "411": "The request has no Content-Length.",
    "413": "The request is over a limit.",
}


def description(api: ModelApi) -> Json:
    row = _row(api)
    tagged = row | {"tags": _list(_STRING | {"maxLength": MAX_TAG_LENGTH})}
    prediction = _object(
        tags=_list(_STRING), probabilities={"type": "object", "additionalProperties": _NUMBER}
    )
    prediction["properties"]["reasons"] = {"type": "object", "additionalProperties": _STRING}
    options = {
        "threshold": _NUMBER | {"exclusiveMinimum": 0, "exclusiveMaximum": 1},
        "top_k": _INTEGER | {"minimum": 1},
        "reasons": _BOOLEAN,
    }
    action = {"enum": ["add", "remove"]}
    lines = _list(_object(label=_STRING, action=action, probability=_NUMBER, reason=_STRING))
    verdict = _object(
        passed=_BOOLEAN,
        suggestions=lines,
        warnings=lines,
        unknown_tags=_list(_object(label=_STRING, nearest={"type": ["string", "null"]})),
    )
    limits = _object(bytes=_INTEGER, rows=_INTEGER)
    health = _object(
        status={"const": "ok"}, method=_STRING, labels=_INTEGER, can_check=_BOOLEAN, limits=limits
    )
    health["required"] = ["status"]  # Without the token, that is all.
    probe = _operation("health", "Say that the model is ready.", health)
    probe["security"] = [{}, {"header": []}, {"query": []}]
    predicted = prediction, _object(rows=_list(prediction))
    checked = verdict, _object(passed=_BOOLEAN, rows=_list(verdict))
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "tagmend",
            "version": version("tagmend"),
            "description": f"A request may have at most {MAX_BYTES:,} bytes, {MAX_ROWS:,} rows and "
            f"{MAX_TAGS:,} distinct tags. The replies to a batch are in the order of its rows.",
        },
        "security": [{"header": []}, {"query": []}],
        "components": {
            "securitySchemes": {
                "header": {"type": "http", "scheme": "bearer"},
                "query": {"type": "apiKey", "in": "query", "name": "token"},
            }
        },
        "paths": {
            "/health": {"get": probe},
            "/predict": _post("predict", "Tag one row, or a batch.", row, predicted, options),
            "/check": _post("check", "Check the tags of one row, or a batch.", tagged, checked, {}),
        },
    }


def _row(api: ModelApi) -> Json:
    if size := api.n_features:
        forms = [_list(_NUMBER) | {"minItems": size, "maxItems": size}]
        by_name = _object(**dict.fromkeys(api.columns, _NUMBER))
        return {"features": {"anyOf": [*forms, by_name] if api.columns else forms}}
    cells = {name: {"type": ["string", "number", "boolean", "null"]} for name in api.columns}
    by_name = {"type": "object", "properties": cells, "additionalProperties": False}
    text = {"text": {"anyOf": [_STRING, by_name] if api.columns else [_STRING]}}
    if api.picture_column is None:
        return text
    image = {"image": _STRING | {"contentEncoding": "base64"}}
    return image | text if api.columns else image


def _post(name: str, summary: str, row: Json, replies: tuple[Json, Json], options: Json) -> Json:
    def closed(required: Json, optional: Json) -> Json:
        return _object(**required) | {
            "properties": optional | required,
            "additionalProperties": False,
        }

    batch = {"rows": _list(closed(row, _ANY_TAGS)) | {"maxItems": MAX_ROWS}}
    forms = [closed(row, _ANY_TAGS | options), closed(batch, options)]
    body = {"required": True, "content": _content({"anyOf": forms})}
    return {"post": _operation(name, summary, {"anyOf": list(replies)}) | {"requestBody": body}}


def _operation(name: str, summary: str, reply: Json) -> Json:
    responses = {"200": {"description": "The answer.", "content": _content(reply)}}
    for status, meaning in _REFUSALS.items():
        responses[status] = {"description": meaning, "content": {"text/plain": {"schema": _STRING}}}
    return {"operationId": name, "summary": summary, "responses": responses}


def _content(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}
