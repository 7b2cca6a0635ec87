"""Applies a SCIM PatchOp message to a user's attributes."""

import copy
import json
import re

from .errors import ScimError
from .schema import EMAIL, NAME, USER, USER_URN, clean, clean_user, invalid

PATCH_URN = "urn:ietf:params:scim:api:messages:2.0:PatchOp"
PATH = re.compile(rf"(?:{re.escape(USER_URN)}:)?(\w+)(?:\[(.*)\])?(?:\.(\w+))?", re.IGNORECASE | re.DOTALL)
FILTER = re.compile(r'\s*(type|value)\s+eq\s+(".*")\s*', re.IGNORECASE | re.DOTALL)


def patched(attributes, message):
    """The attributes after `message`. Those given are not changed."""
    user = copy.deepcopy(attributes)
    for operation in operations_of(message):
        op, path, value = operation["op"].lower(), operation.get("path"), operation.get("value")
        if path is not None:
            apply(user, op, path, value)
        elif op == "remove":
            raise ScimError(400, "remove needs a path", "noTarget")
        elif isinstance(value, dict):
            for key, member in value.items():
                apply(user, op, key, member)
        else:
            raise invalid("without a path, the value must be an object")
    return clean_user(user)


def operations_of(message):
    schemas = message.get("schemas") if isinstance(message, dict) else None
    if not isinstance(schemas, list) or PATCH_URN not in schemas:
        raise ScimError(400, f"schemas must hold {PATCH_URN}", "invalidSyntax")
    operations = message.get("Operations")
    if not isinstance(operations, list) or not operations:
        raise ScimError(400, "Operations must be a non-empty list", "invalidSyntax")
    for operation in operations:
        if not isinstance(operation, dict) or str(operation.get("op")).lower() not in ("add", "replace", "remove"):
            raise ScimError(400, "op must be add, replace or remove", "invalidSyntax")
    return operations


def apply(user, op, path, value):
    attribute, condition, part = parse_path(path)
    if condition is not None:
        change_matches(user, op, matches_of(user, condition), part, value)
    elif part:
        change(user.setdefault("name", {}), op, part, value, NAME)
    elif attribute == "name" and op != "remove":
        user.setdefault("name", {}).update(clean(value, NAME, "name"))
    elif attribute == "emails" and op == "add":
        add_emails(user.setdefault("emails", []), clean(value, [EMAIL], "emails"))
    else:
        change(user, op, attribute, value, USER)


def parse_path(path):
    """The attribute, the filter and the part that `path` names, spelled as the schema does."""
    match = PATH.fullmatch(path) if isinstance(path, str) else None
    name, condition, part = match.groups() if match else ("", None, None)
    if name.lower() in ("id", "meta"):
        raise ScimError(400, f"{name} cannot be changed", "mutability")
    attribute = key_of(USER, name, path)
    if condition is not None and attribute != "emails":
        raise ScimError(400, f"{attribute} takes no filter", "invalidPath")
    parts = EMAIL if condition is not None else NAME if attribute == "name" else {}
    return attribute, condition, part and key_of(parts, part, path)


def key_of(shape, name, path):
    for key in shape:
        if key.lower() == name.lower():
            return key
    raise ScimError(400, f"{path} is not a path of a user", "invalidPath")


def matches_of(user, condition):
    match = FILTER.fullmatch(condition)
    try:
        text = json.loads(match[2] if match else "").casefold()
    except ValueError:
        raise ScimError(400, f"{condition} is not a supported filter", "invalidFilter") from None
    key = match[1].lower()
    matches = [email for email in user.get("emails", []) if key in email and email[key].casefold() == text]
    if not matches:
        raise ScimError(400, f"no email matches {condition}", "noTarget")
    return matches


def change(target, op, key, value, shape):
    if op == "remove":
        target.pop(key, None)
    else:
        target[key] = clean(value, shape[key], key)


def change_matches(user, op, matches, part, value):
    others = [email for email in user["emails"] if email not in matches]
    if op == "remove" and not part:
        user["emails"] = others
        return
    for email in matches:
        if part:
            change(email, op, part, value, EMAIL)
        else:
            email.update(clean(value, EMAIL, "the email"))
    demote(others, matches)


def add_emails(emails, additions):
    for email in additions:
        if all(known.get("value", "").casefold() != email.get("value", "").casefold() for known in emails):
            demote(emails, [email])
            emails.append(email)


def demote(others, changed):
    if any(email.get("primary") for email in changed):
        for email in others:
            if email.get("primary"):
                email["primary"] = False
