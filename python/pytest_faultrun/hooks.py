"""pytest.hookimpl with types, which pluggy 1.0 lacks."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import pytest

_Function = TypeVar("_Function", bound=Callable[..., Any])


def hook(**options: bool) -> Callable[[_Function], _Function]:
    mark: Any = pytest.hookimpl
    return cast("Callable[[_Function], _Function]", mark(**options))
