"""The hash of a configuration file, which its comments don't change."""

import re
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from harness.task.content import content_digest, text_digest

MOST_BYTES = 100_000  # a larger file is data, and would take seconds to parse


def yaml_digest(path: Path) -> str:
    """Quotes count, as they decide a value's type, and so do directives like Hydra's `# @package`."""
    if path.stat().st_size <= MOST_BYTES:
        content = path.read_bytes()
        with suppress(YAMLError, ValueError):
            events = [
                [
                    type(event).__name__,
                    *(getattr(event, key, None) for key in ("anchor", "tag", "style", "value")),
                ]
                for event in YAML(typ="safe", pure=True).parse(content)
            ]
            return text_digest(ascii([re.findall(rb"(?m)^\s*#\s*(@.*\S)", content), events]))
    return content_digest(path)[:32]
