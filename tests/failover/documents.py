"""The type of a JSON object: a record, an event, or a part of Patroni's configuration."""

from typing import Any

Json = dict[str, Any]
