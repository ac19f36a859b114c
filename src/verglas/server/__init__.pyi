from .app import create_app as create_app
from .callers import Caller as Caller
from .callers import Role as Role
from .callers import caller_of as caller_of
from .packing import check_packed as check_packed
from .running import serve as serve
