"""The `supertopics` command. It parses, calls and prints, and imports nothing heavy until then."""

import os
import sys

from supertopics.cli.startup import prepare_process
from supertopics.core.errors import InputError, MissingExtraError, SupertopicsError
from supertopics.core.options import spelling_flags

_INTERRUPTED = 130


def main() -> None:
    """Exit with 0 on success, 2 for a mistake in the call or the data, and 1 otherwise."""
    prepare_process()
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
