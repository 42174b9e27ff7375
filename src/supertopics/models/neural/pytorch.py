"""Whether the installed PyTorch can train the neural models. Asking does not import it."""

import re
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

from supertopics.core.errors import MissingExtraError, import_extra, install_command

# The oldest that the tests have run on. 2.9 can't say whether the processor has bfloat16.
OLDEST_PYTORCH = (2, 13)


def pytorch_obstacle() -> str | None:
    """Why PyTorch can't be used here, as a clause that starts with its name; None if it can."""
    try:
        if find_spec("torch") is None:
            return "PyTorch is not installed"
        installed = version("torch")
    except PackageNotFoundError:
        return None  # Built from source and not installed, so its owner knows its age.
    except (ImportError, ValueError):
        return "PyTorch is not installed"
    if tuple(map(int, re.findall(r"\d+", installed)[:2])) < OLDEST_PYTORCH:
        oldest = ".".join(map(str, OLDEST_PYTORCH))
        return f"PyTorch {installed} is installed, but the neural models need {oldest} or later"
    return None


def require_pytorch(needed_for: str) -> None:
    """Import PyTorch, or say how to get one that will do."""
    import_extra("torch", extra="neural", needed_for=needed_for)
    if obstacle := pytorch_obstacle():
        raise MissingExtraError(
            f"{needed_for} is not possible: {obstacle}. Upgrade it with: "
            f"{install_command('neural')}"
        )
