"""What the checks share. A check lists its cases, and its last line of output counts them."""

import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

_cases: dict[str, Callable[[], None]] = {}


def case(function: Callable[[], None]) -> None:
    _cases[function.__name__] = function


def case_for_each(*values: Any) -> Callable[[Callable[[Any], None]], None]:
    return lambda function: _cases.update({f"{function.__name__}[{v}]": partial(function, v) for v in values})


def run_cases() -> None:
    """Runs every case, or those whose names hold one of the command's arguments."""
    chosen = [name for name in _cases if any(word in name for word in sys.argv[1:] or [""])]
    passed = 0
    for name in chosen:
        try:
            _cases[name]()
        except Exception:  # noqa: BLE001 - whatever the program raises fails its case alone
            print(f"FAILED {name}\n{traceback.format_exc(limit=-3)}", flush=True)
        else:
            print(f"ok     {name}", flush=True)
            passed += 1
    print(f"{passed} of {len(chosen)} passed")
    sys.exit(not chosen or passed < len(chosen))
