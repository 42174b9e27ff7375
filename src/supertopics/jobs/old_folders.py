"""To be deleted, once jobs/folder.py names legacy/folders.py."""

from supertopics.legacy.folders import *  # noqa: F403
