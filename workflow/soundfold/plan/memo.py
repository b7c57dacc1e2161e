"""Planning each thing once."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


def remembered(method: Method) -> Method:
    """Like functools.cache, but kept on the instance, so that it goes when the plan goes."""

    @wraps(method)
    def recall(self: object, *arguments: object) -> object:
        known = self.__dict__.setdefault(f"_{method.__name__}_by_arguments", {})
        if arguments not in known:
            known[arguments] = method(self, *arguments)
        return known[arguments]

    return cast(Method, recall)
