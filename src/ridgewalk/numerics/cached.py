"""`functools.cached_property` without the lock that Python 3.11 shares among all instances of a
class, which would make fits in different threads wait for each other."""

import sys
from functools import cached_property as cached_property
from typing import TYPE_CHECKING

if not TYPE_CHECKING and sys.version_info < (3, 12):

    class cached_property(cached_property):
        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            instance.__dict__[self.attrname] = value = self.func(instance)
            return value
