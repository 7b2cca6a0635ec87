"""What a user may hold."""

from .errors import ScimError

USER_URN = "urn:ietf:params:scim:schemas:core:2.0:User"

NAME = {"givenName": str, "familyName": str}
EMAIL = {"value": str, "type": str, "primary": bool}
USER = {"userName": str, "displayName": str, "externalId": str, "active": bool, "name": NAME, "emails": [EMAIL]}


def clean_user(data):
    """The attributes to store for `data`. Unknown ones, and the server's own such as `id`, are ignored."""
    user = clean(data, USER, "the user")
    if not user.get("userName", "").strip():
        raise invalid("userName is required")
    emails = user.get("emails", [])
    if not all(email.get("value") for email in emails):
        raise invalid("every email needs a value")
    if sum(email.get("primary", False) for email in emails) > 1:
        raise invalid("only one email may be primary")
    return {key: value for key, value in user.items() if value not in ({}, [])}


def clean(value, shape, label):
    """A copy of `value` that has the given shape."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: clean(value[key], shape[key], key) for key in shape if value.get(key) is not None}
    if isinstance(shape, list) and isinstance(value, list):
        return [clean(item, shape[0], label) for item in value]
    if isinstance(shape, type) and isinstance(value, shape):
        return value
    raise invalid(f"{label} has the wrong type")


def invalid(detail):
    return ScimError(400, detail, "invalidValue")
