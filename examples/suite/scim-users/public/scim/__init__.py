"""A SCIM 2.0 user service."""
