"""The `supertopics` command. It parses, calls and prints, and imports nothing heavy until then."""

import atexit
import gc
import os
import sys

from supertopics.core.errors import InputError, MissingExtraError, SupertopicsError
from supertopics.core.options import spelling_flags

_INTERRUPTED = 130
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    """Exit with 0 on success, 2 for a mistake in the call or the data, and 1 otherwise."""
    _prepare_process()
    from supertopics.cli import console
    from supertopics.cli.commands import app
    from supertopics.core.atomic import noting_commits

    console.survive_any_encoding()
    try:
        with spelling_flags(), noting_commits() as written:
            # On Windows, Click would expand wildcards and ~ even in the text given to explain.
            app(prog_name="supertopics", windows_expand_args=False)
    except SupertopicsError as error:
        console.tell(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError | MissingExtraError) else 1)
    except MemoryError:
        console.tell(
            "Error: out of memory. Try fewer --topics, a smaller --max-words or fewer rows."
        )
        sys.exit(1)
    except SystemExit as leaving:
        if leaving.code == _INTERRUPTED:
            places = " and ".join(map(str, written))
            console.tell(
                f"Interrupted after writing {places}, which has the new results."
                if written
                else "Interrupted before any results were saved."
            )
            # Files are already tidied up; a normal exit would wait for threads that still compile.
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise


def _prepare_process() -> None:
    """So that the command starts and ends quickly."""
    # Imports make lasting objects, which the collector would go through again and again, and
    # once more at the exit: a third of the time that it takes to score one row.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Idle OpenMP threads spin by default. When other programs want the cores too, a neural fit
    # then takes minutes in place of seconds. PyTorch reads this as it loads.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ.setdefault("KMP_BLOCKTIME", "0")
